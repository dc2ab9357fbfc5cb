package e2e

import (
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/proxy"
)

func TestElection(t *testing.T) {
	s := newSuite(t, nil)

	for signal, end := range map[string]func(*suite, *daemon){
		"SIGTERM": func(s *suite, d *daemon) { s.must(d.Stop()) },
		"SIGKILL": func(_ *suite, d *daemon) { d.Kill() },
	} {
		s.parallel("a warm standby takes over after "+signal, func(s *suite) {
			leader := s.ready(s.confined(s.user(cluster.Almighty)))
			standby := s.ready(s.confined(s.user(cluster.Almighty)))
			first, secret, target := s.injected()
			s.expectMetric(leader, 1, "cainjector_leader")
			s.expectMetric(standby, 0, "cainjector_leader")
			s.expectMetric(standby, 1, "cainjector_target_status", `target="`+target.GetName()+`"`, `state="Injected"`)
			sent := s.requests(standby.user, func(r cluster.Request) bool { return r.Writes() || r.Object.Resource == "events" })
			s.must(unless(len(sent) == 0, "the standby sent %v", sent))

			s.timed("taking over", func() {
				end(s, leader)
				s.expectBundle(target, first, s.rotate(secret))
			})
			s.expectMetric(standby, 1, "cainjector_leader")
		})
	}

	s.parallel("SIGTERM releases the lease", func(s *suite) {
		s.must(s.ready(s.confined(s.user(cluster.Almighty), "--leader-election-id=mine")).Stop())
		lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: "mine"}}
		s.must(s.refresh(lease))
		s.must(unless(*lease.Spec.HolderIdentity == "", "%s still holds it", *lease.Spec.HolderIdentity))
	})

	s.parallel("a lease that cannot be renewed stops the writing until it is won again", func(s *suite) {
		user, p := s.proxied()
		d := s.ready(s.confined(user))
		first, secret, target := s.injected()
		p.Inject(proxy.When(proxy.Names("/leases"), proxy.Hang))
		s.expectLog(d, "Lost the lease")

		second := s.rotate(secret)
		s.expectMetric(d, 1, "cainjector_target_status", `target="`+target.GetName()+`"`, `state="OutOfDate"`)
		s.expectUntouched(target)
		p.Heal()
		s.expectBundle(target, first, second)
	})

	s.parallel("a lease that another holds is neither used nor released", func(s *suite) {
		// The renew deadline outlasts the test's patience, so only seeing the other holder can end the leadership.
		d := s.ready(s.confined(s.user(cluster.Almighty), "--leader-election-lease-duration=2h", "--leader-election-renew-deadline=1h"))
		lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: defaultLease}}
		s.update(lease, func() { lease.Spec.HolderIdentity, lease.Spec.LeaseDurationSeconds = new("usurper"), new(int32(3600)) })
		s.expectMetric(d, 0, "cainjector_leader")
		s.expectLog(d, `holder="usurper"`)
		s.must(d.Stop())
		s.expectUntouched(lease)
	})
}
