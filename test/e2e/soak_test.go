package e2e

import (
	"regexp"
	"strconv"
	"testing"

	"golang.org/x/sync/errgroup"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/pki"
	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/internal/webhook"
)

func length(short, long int) int {
	if *soak {
		return long
	}
	return short
}

// TestSoakRotation rotates under a stream of admission calls, each with a fresh handshake. The webhook
// takes up each certificate late: after the new CA is injected and calls have been made on the old one.
func TestSoakRotation(t *testing.T) {
	s := newSuite(t, nil)
	launch := func() *daemon {
		return s.launch(s.user(cluster.Almighty), quickElection...)
	}
	replicas := []*daemon{s.ready(launch()), s.ready(launch())}

	ca, secret, from := s.newSource()
	server := webhook.Start(ca.Issue("127.0.0.1"))
	s.Cleanup(server.Close)
	target := fixture.Guard(s.name, server.URL+"/admit", from)
	s.create(target)
	s.eventually(func() error {
		return unless(s.admit(s.Context()) == nil && server.Admitted.Load() > 0, "the webhook is not called yet")
	})

	stream := webhook.Stream(s.Context(), s.admit)
	defer stream.Stop()
	calls := func() {
		enough := server.Admitted.Load() + 20
		s.eventually(func() error { return unless(server.Admitted.Load() >= enough, "the calls have stopped") })
	}

	all := []*pki.Pair{ca}
	for i := range length(6, 100) {
		if i%3 == 2 {
			leader := s.leader(replicas)
			if i%2 == 0 {
				replicas[leader].Kill()
			} else {
				s.must(replicas[leader].Stop())
			}
			replicas[leader] = launch()
		}
		all = append(all, s.rotate(secret))
		s.expectBundle(target, all[max(0, len(all)-33):]...)
		calls()
		server.Present(all[len(all)-1].Issue("127.0.0.1"))
		calls()
	}
	passed, failures := stream.Stop()
	s.Logf("%d rotations, %d calls passed, %d failed", len(all)-1, passed, len(failures))
	s.must(unless(len(failures) == 0, "calls failed: %.2000v", failures))
}

func (s *suite) leader(replicas []*daemon) (index int) {
	s.Helper()
	s.eventually(func() error {
		for index = range replicas {
			if leading, _ := replicas[index].Metric(s.Context(), "cainjector_leader"); leading == 1 {
				return nil
			}
		}
		return unless(false, "no replica leads")
	})
	return index
}

// TestSoakChurn looks for leaks: all that a target and its source cost must go when they do.
func TestSoakChurn(t *testing.T) {
	s := newSuite(t, nil)
	d := s.start("--enable-profiling", "--profiler-address=127.0.0.1:0")
	size, rounds, ca := length(20, 1000), length(1, 5), pki.NewCA("churn").PEM()

	churn := func() {
		var creating errgroup.Group
		creating.SetLimit(8)
		for range size {
			secret := fixture.Secret(s.name, uniqueName(), ca)
			// Create decodes the reply into its object, so both are built before either is sent.
			target := fixture.Validating(secret.Name, fixture.From(fixture.FromSecret, secret))
			creating.Go(func() error { return s.cluster.Create(s.Context(), secret) })
			creating.Go(func() error { return s.cluster.Create(s.Context(), target) })
		}
		s.must(creating.Wait())
		s.expectMetric(d, float64(size), "cainjector_target_status", `state="Injected"`)
		s.expectMetric(d, float64(size), "cainjector_source_watches")
		s.must(s.cluster.DeleteAllOf(s.Context(), &admissionv1.ValidatingWebhookConfiguration{}))
		s.must(s.cluster.DeleteAllOf(s.Context(), &corev1.Secret{}, client.InNamespace(s.name)))
		s.expectMetric(d, 0, "cainjector_target_status")
		s.expectMetric(d, 0, "cainjector_source_watches")
	}
	liveHeap := func() int {
		page, err := d.Get(s.Context(), "profiler", "/debug/pprof/heap?gc=1&debug=1")
		s.must(err)
		bytes, err := strconv.Atoi(regexp.MustCompile(`# HeapAlloc = (\d+)`).FindStringSubmatch(page)[1])
		s.must(err)
		return bytes
	}

	goroutines, cold := s.metric(d, "go_goroutines"), liveHeap()
	churn() // The first round fills what is bounded: pools, tables and the runtime's own lists.
	warm := liveHeap()
	for range rounds {
		churn()
	}
	s.eventually(func() error {
		now := s.metric(d, "go_goroutines")
		return unless(now <= goroutines+5, "%v goroutines, from %v", now, goroutines)
	})
	if *soak {
		s.eventually(func() error {
			now := liveHeap()
			return unless(now <= warm+1<<19, "%d bytes of heap, from %d", now, warm)
		})
	}
	s.Logf("after %d targets and as many sources: goroutines %v -> %v, live heap %d -> %d (first round) -> %d KiB",
		size*(rounds+1), goroutines, s.metric(d, "go_goroutines"), cold>>10, warm>>10, liveHeap()>>10)
}
