package cause_test

import (
	"testing"
	"time"

	"github.com/cainjector/cainjector/internal/diagnosis/cause"
	"github.com/cainjector/cainjector/internal/diagnosis/match"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/test/pki"
)

func TestDecide(t *testing.T) {
	type facts = cause.RestartFacts
	now := time.Now()
	restarted := func(f *facts, ago time.Duration) {
		f.Owner.Restarts = workload.RestartRecord{Fingerprints: []bundle.Fingerprint{f.Stored, "later"}, Time: now.Add(-ago)}
	}
	statefulSet := func(f *facts, ready int32) {
		f.Owner.Kind, f.Owner.Replicas, f.Owner.Ready, f.Owner.MaxUnavailable = workload.StatefulSet, 2, ready, 1
	}
	for name, c := range map[string]struct {
		change func(*facts)
		want   cause.Hold
	}{
		"one replica that surges":   {func(*facts) {}, ""},
		"no workload":               {func(f *facts) { f.Owner = nil }, cause.HoldNoWorkload},
		"another namespace":         {func(f *facts) { f.ServiceNamespace = "other" }, cause.HoldNoWorkload},
		"a newer certificate":       {func(f *facts) { f.Older = false }, cause.HoldNotOlder},
		"an operator's":             {func(f *facts) { f.Owner.Operator = "OLM" }, cause.HoldOperator},
		"an unknown strategy":       {func(f *facts) { f.Owner.UnknownStrategy, f.CallsPass = true, false }, cause.HoldUnknownStrategy},
		"paused":                    {func(f *facts) { f.Owner.Paused = true }, cause.HoldPaused},
		"OnDelete":                  {func(f *facts) { f.Owner.OnDelete = true }, cause.HoldOnDelete},
		"a partition":               {func(f *facts) { f.Owner.Partitioned = true }, cause.HoldOnDelete},
		"in a rollout":              {func(f *facts) { f.Owner.RollingOut = true }, cause.HoldRollingOut},
		"Recreate":                  {func(f *facts) { f.Owner.Recreate = true }, cause.HoldRecreate},
		"Recreate, with calls down": {func(f *facts) { f.Owner.Recreate, f.CallsPass = true, false }, ""},
		"maxUnavailable covers all": {func(f *facts) { f.Owner.MaxUnavailable = 1 }, cause.HoldMaxUnavailable},
		"a StatefulSet of two":      {func(f *facts) { statefulSet(f, 2) }, ""},
		"of which one is ready":     {func(f *facts) { statefulSet(f, 1) }, cause.HoldSinglePod},
		"a DaemonSet on one node":   {func(f *facts) { f.Owner.Kind = workload.DaemonSet }, cause.HoldSinglePod},
		"it would lock itself out":  {func(f *facts) { f.CallsPass, f.LockOut = false, match.Yes }, cause.HoldLockOut},
		"it is on a cycle":          {func(f *facts) { f.InCycle = true }, cause.HoldCycle},
		"it might":                  {func(f *facts) { f.CallsPass, f.LockOut = false, match.Undecided }, cause.HoldMayLockOut},
		"restarted before":          {func(f *facts) { restarted(f, time.Minute) }, cause.HoldRestarted},
		"being restarted":           {func(f *facts) { restarted(f, 9*time.Minute); f.Owner.RollingOut = true }, cause.HoldRestarting},
		"past ten minutes":          {func(f *facts) { restarted(f, 11*time.Minute); f.Owner.RollingOut = true }, cause.HoldRestarted},
		"within its own deadline":   {func(f *facts) { restarted(f, time.Hour); f.Owner.RollingOut, f.Owner.HasDeadline = true, true }, cause.HoldRestarting},
		"for another certificate":   {func(f *facts) { restarted(f, time.Hour); f.Stored = "next" }, ""},
	} {
		f := facts{Owner: deployment(), ServiceNamespace: "shop", Stored: "new", Older: true, CallsPass: true}
		c.change(&f)
		if cause.Decide(f, now) != c.want {
			t.Errorf("%s: got %q, want %q", name, cause.Decide(f, now), c.want)
		}
	}
}

func TestConsent(t *testing.T) {
	annotated, always := cause.RestartPolicy{Annotated: true}, cause.RestartPolicy{Annotated: true, Injected: true, Audited: true}
	for _, c := range []struct {
		policy   cause.RestartPolicy
		injected bool
		value    string
		want     bool
	}{
		{cause.RestartPolicy{}, true, "true", false},
		{annotated, true, "true", true}, {annotated, true, "", false}, {annotated, false, "true", false},
		{always, true, "", true}, {always, false, "", true}, {always, true, "false", false}, {always, false, "false", false}, {always, true, "no", false},
	} {
		covered := verify.Target{Target: target.Target{Restart: c.value, Managed: c.injected}}
		if c.policy.Covers(covered) != c.want {
			t.Errorf("%+v: got %t", c, !c.want)
		}
	}
}

func TestEveryTargetOfAWorkloadHasASay(t *testing.T) {
	for want, change := range map[cause.Hold]func(other *scene){
		"":                    func(*scene) {},
		cause.HoldUnread:      func(other *scene) { other.seen = probe.Observation{Lookup: probe.LookupFailed} },
		cause.HoldOptedOut:    func(other *scene) { other.target.Restart = "false" },
		cause.HoldOtherTarget: func(other *scene) { other.trust(oldCA) },
		cause.HoldLockOut:     func(other *scene) { other.trust(ca); other.webhook().Rules = rules("pods") },
	} {
		own, other := newScene(), newScene()
		for _, s := range []*scene{own, other} {
			s.present(old)
			s.trust(oldCA, ca)
		}
		change(other)
		report := cause.Explain([]cause.Case{own.toCase(), other.toCase()}, cause.RestartPolicy{Audited: true}, time.Now())[0]
		if got := report.Stale[0].Hold; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheOutcomeOfARestart(t *testing.T) {
	fingerprint := func(p *pki.Pair) bundle.Fingerprint { return bundle.Fingerprint(p.Fingerprint()) }
	third := ca.Issue(host)
	for name, c := range map[string]struct {
		change func(*scene)
		want   finding.Reason
	}{
		"it has loaded it":                   {func(*scene) {}, finding.RestartSucceeded},
		"though a bundle was broken already": {func(s *scene) { s.trust(oldCA) }, finding.RestartSucceeded},
		"though the Secret has moved on":     {func(s *scene) { s.secret.Certificates["tls.crt"] = set(third) }, finding.RestartSucceeded},
		"it has loaded that one already":     {func(s *scene) { s.secret.Certificates["tls.crt"] = set(third); s.present(third) }, finding.RestartSucceeded},
		"it presents the old one":            {func(s *scene) { s.present(old) }, finding.RestartFailed},
		"and the Secret is gone":             {func(s *scene) { s.present(old); s.pod.Mounts[0].Secret = nil }, finding.RestartFailed},
		"it makes its own":                   {func(s *scene) { s.present(pki.SelfSigned(host)) }, finding.RestartFailed},
		"one Pod cannot be reached":          {func(s *scene) { s.addPod("b", nil) }, finding.RestartUnconfirmed},
		"no Pod was seen":                    {func(s *scene) { s.without(finding.NoEndpoints) }, finding.RestartUnconfirmed},
	} {
		s := newScene()
		s.owner.Restarts.Fingerprints = []bundle.Fingerprint{fingerprint(good)}
		c.change(s)
		seen := cause.Explain([]cause.Case{s.toCase()}, cause.RestartPolicy{}, time.Now())[0].Workloads[s.owner.Object.UID]
		if got := cause.RestartOutcome(s.owner, cause.StalePod{Presented: fingerprint(old), Secret: s.secret.Key}, seen); got.Reason != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestARestartThatWasUndoneIsNotBlamedOnTheServer(t *testing.T) {
	s := newScene()
	s.owner.RecordUndone, s.owner.RollingOut = true, true
	if got := cause.RestartFailure(s.owner); got.Reason != finding.RestartFailed || got.Cause != finding.RestartUndone {
		t.Errorf("got %s/%s", got.Reason, got.Cause)
	}
}
