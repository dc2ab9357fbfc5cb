package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/cluster/watch"
	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/internal/proxy"
	"github.com/cainjector/cainjector/test/pki"
)

// crowd creates targets that name more Secrets than are watched by name. Only the first target's Secret exists.
func (s *suite) crowd() (ca *pki.Pair, secret *corev1.Secret, targets []client.Object) {
	s.Helper()
	ca, secret, from := s.newSource()
	targets = []client.Object{fixture.Mutating(uniqueName(), from)}
	for range watch.DefaultByName {
		targets = append(targets, fixture.Mutating(uniqueName(), fixture.Annotations{fixture.FromSecret: s.name + "/" + uniqueName()}))
	}
	s.create(targets...)
	return ca, secret, targets
}

const wideWatch = "Watching sources through one watch of metadata"

func TestManySources(t *testing.T) {
	s := newSuite(t, nil)
	ca, secret, targets := s.crowd()
	held := []*pki.Pair{ca}
	rotate := func(s *suite) {
		s.Helper()
		held = append(held, s.rotate(secret))
		s.expectBundle(targets[0], held...)
	}
	namedWatches := func(d *daemon) int {
		return len(s.requests(d.user, func(r cluster.Request) bool {
			return r.Verb == "watch" && r.Object.Resource == "secrets" && r.Object.Name != ""
		}))
	}

	s.step("by-name keeps to that", func(s *suite) {
		d := s.start("--source-watch=by-name")
		rotate(s)
		s.eventually(func() error { return unless(namedWatches(d) >= len(targets), "%d watches by name", namedWatches(d)) })
		s.expectNone("the log", d.Log(), wideWatch)
	})

	s.step("one watch serves them all, beyond --max-watches, and reads nothing unrelated", func(s *suite) {
		user, p := s.proxied()
		d := s.ready(s.launch(user, "--max-watches=20", "--ignore-namespaces=kube-system", "-v=9"))
		s.expectMetric(d, float64(len(targets)-1), "cainjector_target_status", `reason="SourceNotFound"`)
		unrelated := fixture.Secret(s.name, "unrelated", "")
		unrelated.Annotations[corev1.LastAppliedConfigAnnotation] = ca.KeyPEM()
		s.create(unrelated)
		rotate(s)
		whole := s.requests(d.user, func(r cluster.Request) bool {
			return r.Object.Resource == "secrets" && (r.Object.Name == "unrelated" || r.Verb == "list" && r.Object.Name == "" && !strings.Contains(r.URI, "limit=1"))
		})
		s.must(unless(len(whole) == 0, "it sent %v", whole))

		// A change while the watch is down, or has expired, is not missed.
		p.Inject(proxy.When(func(r *http.Request) bool { return proxy.IsWatch(r) && strings.HasSuffix(r.URL.Path, "/secrets") }, proxy.Expire))
		p.Disconnect()
		rotate(s)
		p.Heal()
		rotate(s)
	})

	s.step("it follows the rights, and the number of sources", func(s *suite) {
		user, p := s.proxied()
		d := s.ready(s.launch(user, "--namespace", secret.Namespace))
		s.expectLog(d, wideWatch+`" resource="secrets" namespace="`+secret.Namespace+`"`)
		p.Inject(proxy.When(func(r *http.Request) bool {
			return strings.HasSuffix(r.URL.Path, "/secrets") && !strings.Contains(r.URL.RawQuery, "metadata.name")
		}, proxy.Answer(http.StatusForbidden)))
		p.Disconnect()
		rotate(s)
		s.expectLog(d, "watching sources by name")
		rotate(s)
		s.must(d.Stop())

		d = s.start()
		s.expectLog(d, wideWatch)
		rotate(s)
		before := namedWatches(d)
		s.delete(targets[1:]...)
		rotate(s)
		s.expectMetric(d, 1, "cainjector_source_watches")
		s.eventually(func() error { return unless(namedWatches(d) > before, "it has not gone back to watches by name") })
		rotate(s)
	})
}

// inBothModes runs a test with sources watched by name, and on another control plane through a watch of metadata.
func inBothModes(t *testing.T, test func(*suite)) {
	t.Parallel()
	t.Run("by name", func(t *testing.T) { test(newSuite(t, nil)) })
	t.Run("as metadata", func(t *testing.T) {
		s := newSuite(t, nil)
		s.crowded = s.on(t).name
		ca := pki.NewCA("crowd").PEM()
		for i := range watch.DefaultByName + 1 {
			secret := fixture.Secret(s.crowded, fmt.Sprint("crowd", i), ca)
			s.must(s.cluster.Create(s.Context(), secret))
			s.must(s.cluster.Create(s.Context(), fixture.Holding(fixture.Mutating(secret.Name, fixture.From(fixture.FromSecret, secret)), ca)))
		}
		test(s)
	})
}
