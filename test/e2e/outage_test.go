package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/internal/proxy"
)

func (s *suite) expectFaults(p *proxy.Proxy, count int64) {
	s.Helper()
	s.eventually(func() error { return unless(p.Faulted.Load() >= count, "%d of %d faults", p.Faulted.Load(), count) })
}

func TestAPIServerRestart(t *testing.T) {
	s := newSuite(t, nil)
	first, secret, from := s.newSource()
	target := fixture.Validating(s.name, from)
	s.create(target)
	user := s.user(cluster.Almighty)

	s.must(s.cluster.StopAPIServer())
	d := s.launch(user)
	s.expectUnready(d, "connection refused")
	_, err := d.Get(s.Context(), "probes", "/healthz")
	s.must(err)
	s.must(s.cluster.StartAPIServer())
	s.timed("starting behind the API server", func() { s.ready(d) })
	s.must(s.holds(target, first))

	s.must(s.cluster.StopAPIServer())
	s.expectLog(d, "Lost the lease")
	s.must(d.Ready(s.Context()))
	s.must(s.cluster.StartAPIServer())
	s.timed("recovering from a restart", func() { s.expectBundle(target, first, s.rotate(secret)) })
	s.expectLog(d, "Watching sources again")
	s.must(unless(strings.Count(d.Log(), "Cannot watch sources") == 1, "the outage should be logged once"))
}

func TestOutages(t *testing.T) {
	s := newSlowSuite(t)

	for name, c := range map[string]struct {
		fault proxy.Fault
		// enough is how many faults bring the backoff to its longest, or each watch to its deadline.
		enough int64
	}{
		"answers 429":     {proxy.Answer(http.StatusTooManyRequests), 60},
		"answers 500":     {proxy.Answer(http.StatusInternalServerError), 60},
		"hangs":           {proxy.Hang, 12},
		"expires watches": {proxy.When(proxy.IsWatch, proxy.Expire), 20},
	} {
		s.parallel("the API server "+name, func(s *suite) {
			user, p := s.proxied()
			d := s.ready(s.confined(user))
			first, secret, target := s.injected()

			p.Inject(c.fault)
			p.Disconnect()
			second := s.rotate(secret)
			late := fixture.Converting(s.name, fixture.From(fixture.FromSecret, secret))
			s.create(late)
			s.expectFaults(p, c.enough)
			_, err := d.Get(s.Context(), "probes", "/healthz")
			s.must(err)

			p.Heal()
			s.timed("recovering", func() {
				s.expectBundle(target, first, second)
				s.eventually(func() error {
					if s.holds(late, first, second) == nil { // Its kind recovered before its source.
						return nil
					}
					return s.holds(late, second)
				})
			})
		})
	}

	s.parallel("the answer to a watch that fails is not logged at any verbosity", func(s *suite) {
		user, p := s.proxied()
		d := s.ready(s.confined(user, "-v=10"))
		p.Inject(proxy.When(proxy.IsWatch, proxy.Answer(http.StatusInternalServerError)))
		p.Disconnect()
		s.expectFaults(p, 12)
		s.expectNone("the log", d.Log(), "Response Body")
	})

	s.parallel("connections die silently", func(s *suite) {
		user, p := s.proxied()
		s.ready(s.confined(user))
		first, secret, target := s.injected()
		p.Blackhole()
		s.timed("recovering", func() { s.expectBundle(target, first, s.rotate(secret)) })
	})

	s.parallel("a write that hangs frees its worker, and is reported", func(s *suite) {
		user, p := s.proxied()
		s.ready(s.confined(user, "--workers=1"))
		first, secret, target := s.injected()
		p.Inject(proxy.When(proxy.Names("configurations/"+target.GetName()), proxy.Hang))
		second := s.rotate(secret)
		s.expectFaults(p, 1)
		s.injected()
		s.expectEvent(target, "WriteFailed", "keeps trying")
		p.Heal()
		s.expectBundle(target, first, second)
	})

	s.parallel("a source that cannot be read is reported, and holds up no other", func(s *suite) {
		user, p := s.proxied()
		ca, secret, from := s.newSource()
		p.Inject(proxy.When(proxy.Names(secret.Name), proxy.Answer(http.StatusInternalServerError)))
		target := fixture.Validating(s.name, from)
		s.create(target)
		d := s.confined(user)
		s.injected()
		s.expectEvent(target, "SourceUnavailable", secret.Name)
		s.ready(d)
		p.Heal()
		s.expectBundle(target, ca)
	})

	s.parallel("shutdown does not wait for an API server that hangs", func(s *suite) {
		user, p := s.proxied()
		d := s.ready(s.confined(user))
		p.Inject(proxy.Hang)
		s.timed("shutting down", func() { s.must(d.Stop()) })
		s.expectLog(d, "Cannot release the lease")
	})
}
