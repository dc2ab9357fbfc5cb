package e2e

import (
	"regexp"
	"strconv"
	"testing"

	"golang.org/x/sync/errgroup"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/internal/webhook"
	"github.com/cainjector/cainjector/test/pki"
)

func length(short, long int) int {
	if *soak {
		return long
	}
	return short
}

// TestSoakRotation rotates under until-unused and a stream of admission calls, each with a fresh handshake. The webhook has
// two replicas, which load each certificate late and at different times.
func TestSoakRotation(t *testing.T) {
	s := newSuite(t, nil)
	launch := func() *daemon {
		return s.launch(s.user(cluster.Almighty), append([]string{"--retain=until-unused", "--verify-interval=100ms"}, quickElection...)...)
	}
	injectors := []*daemon{s.ready(launch()), s.ready(launch())}

	// Each replica has an entry of its own, so that the API server calls both. It cannot reach Pods behind a Service.
	ca, secret, from := s.newSource()
	servers := []*webhook.Server{webhook.Start(ca.Issue("127.0.0.1")), webhook.Start(ca.Issue("127.0.0.1"))}
	target := fixture.Guard(s.name, servers[0].URL+"/admit", from)
	second := fixture.Guard(s.name, servers[1].URL+"/admit", nil).Webhooks[0]
	second.Name = "second.example.com"
	target.Webhooks = append(target.Webhooks, second)
	s.create(target)
	for _, server := range servers {
		s.Cleanup(server.Close)
		s.eventually(func() error {
			return unless(s.admit(s.Context()) == nil && server.Admitted.Load() > 0, "the webhook is not called yet")
		})
	}

	stream := webhook.Stream(s.Context(), s.admit)
	defer stream.Stop()
	// dwell waits for calls, and for more checks than it takes to drop a CA.
	dwell := func() {
		calls, checks := servers[1].Admitted.Load()+20, servers[1].Probed()+5
		s.eventually(func() error {
			return unless(servers[1].Admitted.Load() >= calls && servers[1].Probed() >= checks, "the calls or the checks have stopped")
		})
	}

	rotations := length(6, 100)
	for i := range rotations {
		if i%3 == 2 {
			leader := s.leader(injectors)
			if i%2 == 0 {
				injectors[leader].Kill()
			} else {
				s.must(injectors[leader].Stop())
			}
			injectors[leader] = launch()
		}
		next := s.rotate(secret)
		s.expectBundle(target, ca, next)
		for j := range servers {
			dwell()
			servers[(i+j)%2].Present(next.Issue("127.0.0.1"))
		}
		ca = next
		s.expectBundle(target, ca)
	}
	passed, failures := stream.Stop()
	s.Logf("%d rotations, %d calls passed, %d failed", rotations, passed, len(failures))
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
		s.expectNoSeries(d, "cainjector_target_status")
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
