package e2e

import (
	"context"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/injector"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/pki"
)

func TestUntilUnusedKeepsWhatMayBeNeeded(t *testing.T) {
	s := newSuite(t, nil)
	// rotation is a target whose one Pod has moved on to the second CA. dials counts the handshakes, and onDial runs before each.
	// An injector dials for every target in the cluster, so the cases take turns.
	type rotation struct {
		replicas
		first, second *pki.Pair
		secret        *corev1.Secret
		target        client.Object
		dials         atomic.Int64
		onDial        atomic.Pointer[func()]
	}
	start := func(s *suite, change func(*admissionv1.ValidatingWebhookConfiguration)) *rotation {
		r := &rotation{}
		var from fixture.Annotations
		r.first, r.secret, from = s.newSource()
		r.replicas = s.newReplicas(r.first, "a", "b")
		s.update(r.slice, func() { r.slice.Endpoints = r.slice.Endpoints[:1] })
		s.embed(injector.Options{Retention: bundle.RetainUntilUnused(), VerifyInterval: 200 * time.Millisecond, Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			r.dials.Add(1)
			if hook := r.onDial.Load(); hook != nil {
				(*hook)()
			}
			if strings.HasPrefix(address, "localhost:") {
				address = r.servers[0].Listener.Addr().String()
			}
			return r.dial(ctx, network, address)
		}})
		target := fixture.Calling(fixture.Validating(s.name, from), r.service)
		change(target)
		s.create(target)
		s.expectBundle(target, r.first)
		r.second, r.target = pki.NewCA("second"), target
		return r
	}
	unchanged := func(*admissionv1.ValidatingWebhookConfiguration) {}
	expectKept := func(s *suite, r *rotation) {
		s.Helper()
		enough := r.dials.Load() + 10
		s.eventually(func() error { return unless(r.dials.Load() >= enough, "five checks have not been made") })
		s.must(s.holds(r.target, r.first, r.second))
	}

	for name, change := range map[string]func(*suite, *admissionv1.ValidatingWebhookConfiguration){
		"a URL's name": func(_ *suite, target *admissionv1.ValidatingWebhookConfiguration) {
			target.Webhooks = target.Webhooks[:1]
			target.Webhooks[0].ClientConfig = admissionv1.WebhookClientConfig{URL: new("https://localhost:1/")}
		},
		"an ExternalName": func(s *suite, target *admissionv1.ValidatingWebhookConfiguration) {
			service := fixture.Service(s.name, "outside")
			service.Spec = corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "localhost"}
			s.create(service)
			fixture.Calling(target, service)
		},
	} {
		s.step(name+" can hide more servers", func(s *suite) {
			r := start(s, func(target *admissionv1.ValidatingWebhookConfiguration) { change(s, target) })
			r.servers[0].Present(r.second.Issue("localhost", "outside."+s.name+".svc"))
			s.store(r.secret, r.second.PEM())
			s.expectBundle(r.target, r.first, r.second)
			expectKept(s, r)
			s.expectEvent(r.target, "RetentionUnsupported", "any number of servers")
		})
	}

	s.step("the next Pod would start with the Secret's tls.crt", func(s *suite) {
		r := start(s, unchanged)
		r.servers[0].Present(r.second.Issue(r.host))
		s.update(r.secret, func() {
			r.secret.Data = map[string][]byte{"ca.crt": []byte(r.second.PEM()), "tls.crt": []byte(r.first.Issue(r.host).PEM())}
		})
		s.expectBundle(r.target, r.first, r.second)
		expectKept(s, r)
		s.update(r.secret, func() { r.secret.Data["tls.crt"] = []byte(r.second.Issue(r.host).PEM()) })
		s.expectBundle(r.target, r.second)
	})

	s.step("a Pod joins during the last check", func(s *suite) {
		r := start(s, unchanged)
		s.store(r.secret, r.second.PEM())
		s.expectBundle(r.target, r.first, r.second)
		expectKept(s, r)
		// The first dial finds the Pod moved on. By the second, the endpoints have been listed for the deciding check.
		var dials atomic.Int64
		r.onDial.Store(new(func() {
			switch dials.Add(1) {
			case 1:
				r.servers[0].Present(r.second.Issue(r.host))
			case 2:
				slice := fixture.EndpointSlice(r.service, podPort, "a", "b")
				if err := s.cluster.Patch(s.Context(), slice, client.Merge); err != nil {
					s.Error(err)
				}
			}
		}))
		expectKept(s, r)
	})
}
