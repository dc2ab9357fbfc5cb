package e2e

import (
	"encoding/base64"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/pki"
)

func TestBadInput(t *testing.T) {
	s := newSuite(t, nil)
	s.create(fixture.CertificateCRD())
	// At this verbosity client-go would log every Secret that it reads.
	d := s.start("-v=10", "--retain=0s", "--ignore-namespaces=kube-system", "--sources=*,-configmap")

	other := pki.NewCA("other")
	expired := pki.NewCABetween("expired", time.Now().Add(-2*time.Hour), time.Now().Add(-time.Hour))
	data := func(value string) func(*corev1.Secret) {
		return func(secret *corev1.Secret) { secret.Data["ca.crt"] = []byte(value) }
	}
	consent := func(annotations, labels map[string]string) func(*corev1.Secret) {
		return func(secret *corev1.Secret) {
			secret.Annotations, secret.Labels, secret.Data["ca.crt"] = annotations, labels, []byte(other.PEM())
		}
	}

	for name, c := range map[string]struct {
		spoil         func(*corev1.Secret)
		reason, words string
	}{
		"empty":            {data(""), "InvalidCA", "is empty"},
		"truncated":        {data(other.PEM()[:200]), "InvalidCA", "truncated"},
		"DER":              {data(string(other.Raw)), "InvalidCA", "openssl x509 -inform der"},
		"base64 twice":     {data(base64.StdEncoding.EncodeToString([]byte(other.PEM()))), "InvalidCA", "base64-encoded twice"},
		"only a key":       {data(other.KeyPEM()), "InvalidCA", "no PEM certificate"},
		"expired":          {data(expired.PEM()), "CAExpired", "Renew"},
		"no consent":       {consent(nil, nil), "ConsentMissing", "kubectl annotate secret"},
		"consent as True":  {consent(map[string]string{fixture.Consent: "True"}, nil), "ConsentMissing", `exactly "true"`},
		"consent as label": {consent(nil, map[string]string{fixture.Consent: "true"}), "ConsentMissing", "as a label"},
		"consent misspelt": {consent(map[string]string{"cert-manager.io/allow-direct-inject": "true"}, nil), "ConsentMissing", "misspelt"},
		"from ACME": {func(secret *corev1.Secret) {
			secret.Data = map[string][]byte{"tls.crt": []byte(other.PEM()), "tls.key": []byte(other.KeyPEM())}
		}, "KeyMissing", "ACME"},
	} {
		s.parallel("a source that is "+name+" leaves the target alone and recovers", func(s *suite) {
			_, secret, target := s.injected()
			s.update(secret, func() { c.spoil(secret) })
			s.expectRefusal(target, c.reason, c.words, secret.Name)

			next := pki.NewCA("next")
			s.update(secret, func() {
				secret.Annotations, secret.Data = fixture.Annotations{fixture.Consent: "true"}, map[string][]byte{"ca.crt": []byte(next.PEM())}
			})
			s.expectBundle(target, next)
		})
	}

	s.parallel("the command that gives consent can be copied whole", func(s *suite) {
		_, secret, target := s.injected()
		s.update(secret, func() { secret.Annotations = nil })
		s.expectEvent(target, "ConsentMissing",
			"`kubectl annotate secret -n "+secret.Namespace+" "+secret.Name+" --overwrite cert-manager.io/allow-direct-injection=true`")
	})

	// Each of these namespaces has a Certificate "issued" with its Secret "issued-tls", and a Certificate "usurper" that names it too.
	for name, c := range map[string]struct {
		annotations   fixture.Annotations
		reason, words string
	}{
		"no namespace":          {fixture.Annotations{fixture.FromCertificate: "issued"}, "InvalidReference", "namespace is missing"},
		"a kustomize variable":  {fixture.Annotations{fixture.FromCertificate: "$(CERTIFICATE_NAMESPACE)/$(CERTIFICATE_NAME)"}, "InvalidReference", "never substituted"},
		"a selector":            {fixture.Annotations{fixture.FromSecret: "NS/a,metadata.name!=a"}, "InvalidReference", "not a valid reference"},
		"a pasted key":          {fixture.Annotations{fixture.FromSecret: other.KeyPEM()}, "InvalidReference", "PEM data"},
		"yes for true":          {fixture.Annotations{fixture.FromAPIServer: "yes"}, "InvalidReference", `Set it to "true"`},
		"a Secret as issuer":    {fixture.Annotations{fixture.FromCertificate: "NS/issued-tls"}, "WrongAnnotation", "use the annotation " + fixture.FromSecret},
		"a Certificate as data": {fixture.Annotations{fixture.FromSecret: "NS/issued"}, "WrongAnnotation", "use the annotation " + fixture.FromCertificate + ":"},
		"another's Secret":      {fixture.Annotations{fixture.FromCertificate: "NS/usurper"}, "SecretMismatch", `belongs to Certificate "issued", not to Certificate NS/usurper`},
		"the retired prefix":    {fixture.Annotations{"certmanager.k8s.io/inject-ca-from": "NS/issued"}, "UnknownAnnotation", "If you mean " + fixture.FromCertificate + ","},
		"an unknown key":        {fixture.Annotations{"cert-manager.io/inject-ca-form": "NS/issued"}, "UnknownAnnotation", "inject-ca-form"},
		"tls.key":               {fixture.Annotations{fixture.FromCertificate: "NS/issued", fixture.Key: "tls.key"}, "InvalidKey", "never read"},
		"an ignored namespace":  {fixture.Annotations{fixture.FromSecret: "kube-system/ca"}, "SourceOutOfScope", "--ignore-namespaces"},
		"a disabled source":     {fixture.Annotations{fixture.FromConfigMap: "NS/ca"}, "SourceDisabled", "--sources"},
		"an API not served":     {fixture.Annotations{fixture.FromTrustBundle: "ca"}, "SourceNotServed", "v1 or v1beta1"},
	} {
		s.parallel("a target with "+name+" is left alone", func(s *suite) {
			certificate, secret := fixture.Certificate(s.name, "issued", other.PEM())
			secret.Data["tls.key"] = []byte(other.KeyPEM())
			usurper := certificate.DeepCopy()
			usurper.SetName("usurper")
			target := fixture.Holding(fixture.Validating(s.name, fixture.Annotations{}), expired.PEM())
			for key, value := range c.annotations {
				target.Annotations[key] = strings.Replace(value, "NS/", s.name+"/", 1)
			}
			s.create(certificate, usurper, secret, target)
			s.expectRefusal(target, c.reason, strings.Replace(c.words, "NS/", s.name+"/", 1))
		})
	}

	s.parallel("an APIService that skips verification is refused until it stops", func(s *suite) {
		ca, _, from := s.newSource()
		api := fixture.APIService(s.name, from)
		api.Spec.InsecureSkipTLSVerify = true
		s.create(api)
		s.expectEvent(api, "TargetUnsuitable", "insecureSkipTLSVerify")
		s.must(unless(s.writes(d, api.Name) == 0, "a write was tried"))
		s.update(api, func() { api.Spec.InsecureSkipTLSVerify = false })
		s.expectBundle(api, ca)
	})

	s.parallel("untidy PEM and references give the clean bundle", func(s *suite) {
		ca := pki.NewCA("untidy")
		target := fixture.Validating(s.name, fixture.Annotations{fixture.FromSecret: " " + s.name + "/ca\n"})
		s.create(fixture.Secret(s.name, "ca", "\ufeff# root\r\n  "+strings.ReplaceAll(strings.TrimSpace(ca.PEM()), "\n", "\r\n  ")), target)
		s.expectBundle(target, ca)
	})

	for value, words := range map[string]string{"true": "--restart-stale-servers=annotated", "yes": "counts as false"} {
		s.parallel("the restart annotation "+value+" has no effect, with a warning", func(s *suite) {
			ca, _, from := s.newSource()
			from["cainjector.dev/restart"] = value
			target := fixture.Validating(s.name, from)
			s.create(target)
			s.expectBundle(target, ca)
			s.expectEvent(target, "RestartNotEnabled", words)
		})
	}

	s.parallel("a private key stays behind, with a warning", func(s *suite) {
		_, secret, target := s.injected()
		s.store(secret, other.KeyPEM()+other.PEM())
		s.expectBundle(target, other)
		s.expectEvent(target, "PrivateKeyInSource", secret.Name)
	})

	s.parallel("beside a broken block certificates are added and none is removed", func(s *suite) {
		first, secret, target := s.injected()
		s.store(secret, first.PEM()[:200]+"\n"+other.PEM())
		s.expectEvent(target, "BrokenPEMBlock", secret.Name)
		s.expectBundle(target, first, other)
		s.store(secret, other.PEM())
		s.expectBundle(target, other)
	})

	s.parallel("a standing warning is not repeated", func(s *suite) {
		target := fixture.Validating(s.name, fixture.Annotations{fixture.FromSecret: s.name + "/absent"})
		s.create(target)
		s.expectEvent(target, "SourceNotFound")
		for range 3 {
			s.annotate(target, "example.com/touched", uniqueName())
		}
		s.settle(target)
		s.expectEventCount(target, corev1.EventTypeWarning, 1)
	})
}

// expectRefusal checks that the daemon and status refuse a webhook configuration in the same words, and leave it alone.
func (s *suite) expectRefusal(target client.Object, reason string, words ...string) {
	s.Helper()
	event := s.expectEvent(target, reason, words...)
	problem := s.injectionStatuses("validatingwebhookconfiguration/"+target.GetName(), "--ignore-namespaces=kube-system", "--sources=*,-configmap")[0].Problem
	if string(problem.Reason) != reason || problem.Error() != event.Message || problem.Fix == "" {
		s.Errorf("status says %s: %s\nthe Event says %s: %s", problem.Reason, problem, reason, event.Message)
	}
	s.expectUntouched(target)
}
