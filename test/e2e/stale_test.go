package e2e

import (
	"net/http"
	"syscall"
	"testing"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/internal/proxy"
)

var quickElection = []string{"--leader-election-lease-duration=4s", "--leader-election-renew-deadline=3s", "--leader-election-retry-period=500ms"}

// TestStaleState checks that nothing that the injector wrongly believes reaches a target or a report.
func TestStaleState(t *testing.T) {
	inBothModes(t, testStaleState)
}

func testStaleState(s *suite) {
	s.parallel("a new leader does not trust its stalled watch", func(s *suite) {
		leader := s.ready(s.confined(s.user(cluster.Almighty)))
		user, p := s.proxied()
		standby := s.ready(s.confined(user))
		_, secret, target := s.injected()
		s.expectMetric(standby, 1, "cainjector_target_status", `target="`+target.GetName()+`"`, `state="Injected"`)

		p.Starve("secrets")
		s.annotate(secret, fixture.Retain, "0s")
		second := s.rotate(secret)
		s.expectBundle(target, second)
		s.must(leader.Stop())
		s.expectMetric(standby, 1, "cainjector_leader")
		s.expectMetric(standby, 1, "cainjector_target_status", `target="`+target.GetName()+`"`, `state="Injected"`)
		s.expectUntouched(target)
	})

	s.parallel("a leader that was paused past its lease writes nothing that it missed", func(s *suite) {
		d := s.ready(s.confined(s.user(cluster.Almighty), quickElection...))
		first, secret, target := s.injected()
		s.must(d.Signal(syscall.SIGSTOP))
		s.Cleanup(func() { _ = d.Signal(syscall.SIGCONT) })
		successor := s.confined(s.user(cluster.Almighty), append([]string{"--sources=configmap"}, quickElection...)...)
		s.expectMetric(successor, 1, "cainjector_leader")

		s.rotate(secret)
		s.store(secret, first.PEM())
		s.must(d.Signal(syscall.SIGCONT))
		s.expectLog(d, "Lost the lease")
		s.must(d.Stop())
		s.must(unless(s.writes(d, target.GetName()) == 1, "%d writes, want only the injection", s.writes(d, target.GetName())))
	})

	s.parallel("a source that fails after its first read is not Injected", func(s *suite) {
		user, p := s.proxied()
		d := s.ready(s.confined(user))
		_, _, target := s.injected()
		p.Inject(proxy.When(proxy.Names("/secrets"), proxy.Answer(http.StatusInternalServerError)))
		p.Disconnect()
		s.expectMetric(d, 1, "cainjector_target_status", `target="`+target.GetName()+`"`, `reason="SourceUnavailable"`)
		p.Heal()
		s.expectMetric(d, 1, "cainjector_target_status", `target="`+target.GetName()+`"`, `state="Injected"`)
	})

	s.parallel("a kind that may be listed and not watched is reported", func(s *suite) {
		user, p := s.proxied()
		p.Inject(proxy.When(proxy.IsWatch, proxy.When(proxy.Names("/apiservices"), proxy.Answer(http.StatusForbidden))))
		d := s.confined(user)
		s.expectLog(d, "Watching targets is forbidden")
		s.expectMetric(d, 0, "cainjector_kind_watched", `kind="apiservice"`)
	})

	s.parallel("a silent watch of targets is replaced by a list", func(s *suite) {
		user, p := s.proxied()
		s.ready(s.confined(user))
		first, secret, target := s.injected()
		s.settle(target)
		p.Starve("validatingwebhookconfigurations")
		// Only the open watch is to stay silent, and a streaming list is a watch too.
		p.Inject(proxy.When(proxy.Names("sendInitialEvents"), proxy.Answer(http.StatusBadRequest)))
		s.annotate(target, "example.com/touched", "true")
		unseen := fixture.Validating(s.name, fixture.From(fixture.FromSecret, secret))
		s.create(unseen)
		second := s.rotate(secret)
		s.timed("recovering", func() { s.expectBundle(target, first, second) })
		s.expectBundle(unseen, second)
	})
}
