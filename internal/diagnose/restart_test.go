package diagnose_test

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/cainjector/cainjector/internal/diagnose"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/match"
	"github.com/cainjector/cainjector/internal/pki"
	"github.com/cainjector/cainjector/internal/probe"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/verify"
	"github.com/cainjector/cainjector/internal/workload"
	"github.com/cainjector/cainjector/pkg/bundle"
)

func TestDecide(t *testing.T) {
	type facts = diagnose.RestartFacts
	now := time.Now()
	restarted := func(f *facts, ago time.Duration) {
		f.Owner.Restarts = workload.RestartRecord{Fingerprints: []bundle.Fingerprint{f.Stored, "later"}, Time: now.Add(-ago)}
	}
	statefulSet := func(f *facts, ready int32) {
		f.Owner.Kind, f.Owner.Replicas, f.Owner.Ready, f.Owner.MaxUnavailable = workload.StatefulSet, 2, ready, 1
	}
	for name, c := range map[string]struct {
		change func(*facts)
		want   diagnose.Hold
	}{
		"one replica that surges":   {func(*facts) {}, ""},
		"no workload":               {func(f *facts) { f.Owner = nil }, diagnose.HoldNoWorkload},
		"another namespace":         {func(f *facts) { f.ServiceNamespace = "other" }, diagnose.HoldNoWorkload},
		"a newer certificate":       {func(f *facts) { f.Older = false }, diagnose.HoldNotOlder},
		"an operator's":             {func(f *facts) { f.Owner.Operator = "OLM" }, diagnose.HoldOperator},
		"an unknown strategy":       {func(f *facts) { f.Owner.UnknownStrategy, f.CallsPass = true, false }, diagnose.HoldUnknownStrategy},
		"paused":                    {func(f *facts) { f.Owner.Paused = true }, diagnose.HoldPaused},
		"OnDelete":                  {func(f *facts) { f.Owner.OnDelete = true }, diagnose.HoldOnDelete},
		"a partition":               {func(f *facts) { f.Owner.Partitioned = true }, diagnose.HoldOnDelete},
		"in a rollout":              {func(f *facts) { f.Owner.RollingOut = true }, diagnose.HoldRollingOut},
		"Recreate":                  {func(f *facts) { f.Owner.Recreate = true }, diagnose.HoldRecreate},
		"Recreate, with calls down": {func(f *facts) { f.Owner.Recreate, f.CallsPass = true, false }, ""},
		"maxUnavailable covers all": {func(f *facts) { f.Owner.MaxUnavailable = 1 }, diagnose.HoldMaxUnavailable},
		"a StatefulSet of two":      {func(f *facts) { statefulSet(f, 2) }, ""},
		"of which one is ready":     {func(f *facts) { statefulSet(f, 1) }, diagnose.HoldSinglePod},
		"a DaemonSet on one node":   {func(f *facts) { f.Owner.Kind = workload.DaemonSet }, diagnose.HoldSinglePod},
		"it would lock itself out":  {func(f *facts) { f.CallsPass, f.LockOut = false, match.Yes }, diagnose.HoldLockOut},
		"it is on a cycle":          {func(f *facts) { f.InCycle = true }, diagnose.HoldCycle},
		"it might":                  {func(f *facts) { f.CallsPass, f.LockOut = false, match.Undecided }, diagnose.HoldMayLockOut},
		"restarted before":          {func(f *facts) { restarted(f, time.Minute) }, diagnose.HoldRestarted},
		"being restarted":           {func(f *facts) { restarted(f, 9*time.Minute); f.Owner.RollingOut = true }, diagnose.HoldRestarting},
		"past ten minutes":          {func(f *facts) { restarted(f, 11*time.Minute); f.Owner.RollingOut = true }, diagnose.HoldRestarted},
		"within its own deadline":   {func(f *facts) { restarted(f, time.Hour); f.Owner.RollingOut, f.Owner.HasDeadline = true, true }, diagnose.HoldRestarting},
		"for another certificate":   {func(f *facts) { restarted(f, time.Hour); f.Stored = "next" }, ""},
	} {
		f := facts{Owner: deployment(), ServiceNamespace: "shop", Stored: "new", Older: true, CallsPass: true}
		if c.change(&f); diagnose.Decide(f, now) != c.want {
			t.Errorf("%s: got %q, want %q", name, diagnose.Decide(f, now), c.want)
		}
	}
}

func TestConsent(t *testing.T) {
	annotated, always := diagnose.RestartPolicy{Annotated: true}, diagnose.RestartPolicy{Annotated: true, Injected: true, Audited: true}
	for _, c := range []struct {
		policy   diagnose.RestartPolicy
		injected bool
		value    string
		want     bool
	}{
		{diagnose.RestartPolicy{}, true, "true", false},
		{annotated, true, "true", true}, {annotated, true, "", false}, {annotated, false, "true", false},
		{always, true, "", true}, {always, false, "", true}, {always, true, "false", false}, {always, false, "false", false}, {always, true, "no", false},
	} {
		covered := verify.NewTarget(&target.Target{Restart: c.value, Managed: c.injected})
		if c.policy.Covers(covered) != c.want {
			t.Errorf("%+v: got %t", c, !c.want)
		}
	}
}

func TestEveryTargetOfAWorkloadHasASay(t *testing.T) {
	for want, change := range map[diagnose.Hold]func(other *scene){
		"":                       func(*scene) {},
		diagnose.HoldUnread:      func(other *scene) { other.seen = probe.Observation{Lookup: probe.LookupFailed} },
		diagnose.HoldOptedOut:    func(other *scene) { other.target.Restart = "false" },
		diagnose.HoldOtherTarget: func(other *scene) { other.trust(oldCA) },
		diagnose.HoldLockOut:     func(other *scene) { other.trust(ca); other.webhook().Rules = rules("pods") },
	} {
		own, other := newScene(), newScene()
		for _, s := range []*scene{own, other} {
			s.present(old)
			s.trust(oldCA, ca)
		}
		change(other)
		report := diagnose.Explain([]diagnose.Case{own.toCase(), other.toCase()}, diagnose.RestartPolicy{Audited: true}, time.Now())[0]
		if report.Stale[0].Hold != want || !strings.Contains(said(report), cmp.Or(string(want), "by the injector is due")) {
			t.Errorf("want %q, and got %s", want, said(report))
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
		seen := diagnose.Explain([]diagnose.Case{s.toCase()}, diagnose.RestartPolicy{}, time.Now())[0].Workloads[s.owner.Object.UID]
		if got := diagnose.RestartOutcome(s.owner, diagnose.StalePod{Presented: fingerprint(old), Secret: s.secret.Key}, seen); got.Reason != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
