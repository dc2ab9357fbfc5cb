package e2e

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/internal/webhook"
	"github.com/cainjector/cainjector/test/pki"
)

// serverCA returns the CA in the kubeconfigs.
func (s *suite) serverCA() *pki.Pair {
	block, _ := pem.Decode(s.cluster.Admin.Config.CAData)
	certificate, err := x509.ParseCertificate(block.Bytes)
	s.must(err)
	return &pki.Pair{Certificate: certificate}
}

func TestInjection(t *testing.T) {
	s := newSuite(t, withTrustBundles(t, "v1beta1", 33))
	s.create(fixture.CertificateCRD())
	d := s.start()

	for name, objects := range map[string]func(name, ca string) (annotation string, source, holder client.Object){
		"a Secret": func(name, ca string) (string, client.Object, client.Object) {
			secret := fixture.Secret(name, "ca", ca)
			return fixture.FromSecret, secret, secret
		},
		"a Certificate": func(name, ca string) (string, client.Object, client.Object) {
			certificate, secret := fixture.Certificate(name, "ca", ca)
			return fixture.FromCertificate, certificate, secret
		},
		"a ConfigMap": func(name, ca string) (string, client.Object, client.Object) {
			configMap := fixture.ConfigMap(name, "ca", ca)
			return fixture.FromConfigMap, configMap, configMap
		},
		"a ClusterTrustBundle": func(name, ca string) (string, client.Object, client.Object) {
			trustBundle := fixture.TrustBundle(name, ca)
			return fixture.FromTrustBundle, trustBundle, trustBundle
		},
	} {
		s.parallel("every kind follows "+name+" that comes late, goes and returns", func(s *suite) {
			first, second := pki.NewCA("first"), pki.NewCA("second")
			annotation, source, holder := objects(s.name, first.PEM())
			s.skipUnlessServed(source)
			targets := fixture.EachKind(s.name, fixture.From(annotation, source))
			s.create(targets...)
			s.expectEvent(targets[0], "SourceNotFound", source.GetName())

			s.create(source)
			if holder != source {
				s.create(holder)
			}
			for _, target := range targets {
				s.expectBundle(target, first)
			}

			s.delete(holder)
			s.expectMetric(d, 1, "cainjector_target_status", `target="`+targets[3].GetName()+`"`, `reason="SourceNotFound"`)
			s.must(s.holds(targets[3], first))
			_, _, holder = objects(s.name, second.PEM())
			s.create(holder)
			for _, target := range targets {
				s.expectBundle(target, first, second)
			}
		})
	}

	s.parallel("every kind takes the API server's CA", func(s *suite) {
		for _, target := range fixture.EachKind(s.name, fixture.Annotations{fixture.FromAPIServer: " True "}) {
			s.create(target)
			s.expectBundle(target, s.serverCA())
		}
	})

	s.parallel("a Certificate leads to its new Secret", func(s *suite) {
		first, second := pki.NewCA("first"), pki.NewCA("second")
		certificate, secret := fixture.Certificate(s.name, "ca", first.PEM())
		_, moved := fixture.Certificate(s.name, "ca", second.PEM())
		moved.Name = "moved"
		target := fixture.Validating(s.name, fixture.From(fixture.FromCertificate, certificate))
		s.create(certificate, secret, moved, target)
		s.expectBundle(target, first)

		s.update(certificate, func() { s.must(unstructured.SetNestedField(certificate.Object, "moved", "spec", "secretName")) })
		s.expectBundle(target, first, second)
	})

	s.parallel("each change is one write and one Normal Event", func(s *suite) {
		first, secret, target := s.injected()
		s.annotate(secret, "example.com/unrelated", "yes")
		second := s.rotate(secret)
		s.expectBundle(target, first, second)
		s.settle(target)
		s.expectEventCount(target, corev1.EventTypeNormal, 2)
		s.expectEventCount(target, corev1.EventTypeWarning, 0)
		s.must(unless(s.writes(d, target.GetName()) == 2, "%d writes, want 2", s.writes(d, target.GetName())))
	})

	s.parallel("a field that holds the set in another form is left alone", func(s *suite) {
		old := pki.NewCA("old")
		ca, _, from := s.newSource()
		target := fixture.Holding(fixture.Validating(s.name, from), "# by hand\n"+ca.PEM()+old.PEM())
		s.create(target)
		s.expectMetric(d, 1, "cainjector_target_status", `target="`+s.name+`"`, `state="Injected"`)
		s.expectUntouched(target)
	})

	s.parallel("a published key, a placeholder and expired certificates leave", func(s *suite) {
		ca, _, from := s.newSource()
		expired := pki.NewCABetween("expired", time.Now().Add(-2*time.Hour), time.Now().Add(-time.Hour))
		for _, target := range []client.Object{
			fixture.Holding(fixture.Converting(uniqueName(), from), ca.PEM()+ca.KeyPEM()),
			fixture.Holding(fixture.Converting(uniqueName(), from), "\n"),
			fixture.Holding(fixture.Mutating(uniqueName(), from), expired.PEM()+ca.PEM()),
		} {
			s.create(target)
			s.expectBundle(target, ca)
		}
	})

	s.parallel("each entry keeps its own retired certificates", func(s *suite) {
		one, other := pki.NewCA("one"), pki.NewCA("other")
		ca, _, from := s.newSource()
		target := fixture.Validating(s.name, from)
		target.Webhooks[0].ClientConfig.CABundle, target.Webhooks[1].ClientConfig.CABundle = []byte(one.PEM()), []byte(other.PEM())
		s.create(target)
		s.expectEvent(target, "CAInjected")
		s.must(s.refresh(target))
		for i, want := range []string{pki.Bundle(one, ca), pki.Bundle(other, ca)} {
			got := string(target.Webhooks[i].ClientConfig.CABundle)
			s.must(unless(got == want, "entry %d holds\n%s\nwant\n%s", i, got, want))
		}
	})

	s.parallel("a wiped field is repaired in every kind", func(s *suite) {
		ca, _, from := s.newSource()
		for _, target := range fixture.EachKind(s.name, from) {
			s.create(target)
			s.expectBundle(target, ca)
			s.update(target, func() { fixture.Holding(target, "") })
			s.expectBundle(target, ca)
		}
	})

	s.parallel("a target that is being deleted is served", func(s *suite) {
		first, secret, target := s.injected()
		s.update(target, func() { target.SetFinalizers([]string{"example.com/hold"}) })
		s.delete(target)
		s.expectBundle(target, first, s.rotate(secret))
		s.update(target, func() { target.SetFinalizers(nil) })
	})

	s.parallel("without its annotation a target keeps its bundle and loses its series", func(s *suite) {
		ca, secret, target := s.injected()
		series := `target="` + target.GetName() + `"`
		s.expectMetric(d, float64(ca.NotAfter.Unix()), "cainjector_target_ca_expiry_timestamp_seconds", series)
		s.annotate(target, fixture.FromSecret, "")
		s.expectNoSeries(d, "cainjector_target_status", series)
		s.expectNoSeries(d, "cainjector_target_ca_expiry_timestamp_seconds", series)
		s.rotate(secret)
		s.settle(target)
		s.must(s.holds(target, ca))
	})

	s.parallel("a CRD without a conversion webhook needs nothing until it gets one", func(s *suite) {
		ca, _, from := s.newSource()
		crd := fixture.Converting(s.name, from)
		conversion := crd.Spec.Conversion
		crd.Spec.Conversion = nil
		s.create(crd)
		s.expectMetric(d, 1, "cainjector_target_status", `target="`+crd.Name+`"`, `state="NothingToInject"`)
		s.settle(crd)
		s.must(unless(len(s.events(crd))+s.writes(d, crd.Name) == 0, "the CRD drew Events or writes"))

		s.update(crd, func() { crd.Spec.Conversion = conversion })
		s.expectBundle(crd, ca)
	})

	s.parallel("the first of several sources wins, with a warning", func(s *suite) {
		ca, _, from := s.newSource()
		from[fixture.FromCertificate], from[fixture.FromAPIServer], from[fixture.FromConfigMap] = "a/b", "true", "a/b"
		target := fixture.Validating(s.name, from)
		s.create(target)
		s.expectBundle(target, ca)
		s.expectEvent(target, "MultipleSources", fixture.FromSecret+" wins")
	})

	s.parallel("ca-key picks another key", func(s *suite) {
		leaf, root := pki.SelfSigned("localhost"), pki.NewCA("istio")
		secret, configMap := fixture.Secret(s.name, "ca", ""), fixture.ConfigMap(s.name, "ca", "")
		secret.Data["tls.crt"], configMap.Data["root-cert.pem"] = []byte(leaf.PEM()), root.PEM()
		fromSecret := fixture.Validating(s.name, fixture.Annotations{fixture.FromSecret: s.name + "/ca", fixture.Key: "tls.crt"})
		fromConfigMap := fixture.Mutating(s.name, fixture.Annotations{fixture.FromConfigMap: s.name + "/ca", fixture.Key: "root-cert.pem"})
		s.create(secret, configMap, fromSecret, fromConfigMap)
		s.expectBundle(fromSecret, leaf)
		s.expectBundle(fromConfigMap, root)
	})
}

// TestCalls has the API server call real TLS servers, which it cannot do until the CA is injected.
func TestCalls(t *testing.T) {
	s := newSuite(t, nil)
	s.start()

	// prove expects call to fail on the certificate, and to pass once the source exists.
	prove := func(s *suite, ca *pki.Pair, call func() error) {
		s.eventually(func() error {
			err := call()
			return unless(err != nil && strings.Contains(err.Error(), "x509"), "before the injection the call gave %v", err)
		})
		s.create(fixture.Secret(s.name, "ca", ca.PEM()))
		s.eventually(call)
	}
	serve := func(s *suite, serving *pki.Pair) (*webhook.Server, fixture.Annotations) {
		server := webhook.Start(serving)
		s.Cleanup(server.Close)
		return server, fixture.Annotations{fixture.FromSecret: s.name + "/ca"}
	}

	s.parallel("an admission webhook with a self-signed leaf", func(s *suite) {
		leaf := pki.SelfSigned("127.0.0.1")
		server, from := serve(s, leaf)
		s.create(fixture.Guard(s.name, server.URL+"/admit", from))
		prove(s, leaf, func() error { return s.admit(s.Context()) })
		s.must(unless(server.Admitted.Load() > 0, "the webhook was never called"))
	})

	s.parallel("a conversion webhook", func(s *suite) {
		ca := pki.NewCA("conversion")
		server, from := serve(s, ca.Issue("127.0.0.1"))
		crd := fixture.Converting(s.name, from)
		crd.Spec.Conversion.Webhook.ClientConfig.URL = new(server.URL + "/convert")
		s.create(crd)
		prove(s, ca, func() error {
			return s.cluster.Create(s.Context(), fixture.Object(crd.Spec.Group+"/v2", "Widget", "", uniqueName(), nil))
		})
	})

	s.parallel("an aggregated API", func(s *suite) {
		ca := pki.NewCA("aggregated")
		server, from := serve(s, ca.Issue("api."+s.name+".svc"))
		service := &corev1.Service{Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "localhost"}}
		service.Namespace, service.Name = s.name, "api"
		api := fixture.APIService(s.name, from)
		api.Spec.Service.Namespace, api.Spec.Service.Name, api.Spec.Service.Port = s.name, "api", new(server.Port())
		s.create(service, api)

		apis, err := discovery.NewDiscoveryClientForConfig(s.cluster.Admin.Config)
		s.must(err)
		prove(s, ca, func() error {
			body, err := apis.RESTClient().Get().AbsPath("/apis", api.Spec.Group, "v1").DoRaw(s.Context())
			return unless(err == nil, "%v: %s", err, body)
		})
	})
}

// admit makes the API server call the webhook that guards the test's namespace.
func (s *suite) admit(ctx context.Context) error {
	return s.cluster.Create(ctx, fixture.ConfigMap(s.name, "probe", ""), client.DryRunAll)
}
