package monitor

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inject/reconcile"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
)

const (
	// staleAfter is how long a server may present an old certificate before that is reported. It is longer than the kubelet
	// and a server take to load a renewed Secret.
	staleAfter = 10 * time.Minute
	// startingGrace is how long all of a server's Pods may be unready before that is reported. A shorter period may be a
	// rollout.
	startingGrace = 5 * time.Minute
	// unverifiedAfter is how long a server may go unchecked before that is reported as UnverifiedServer.
	unverifiedAfter = 15 * time.Minute
)

// history follows a target's successive verdicts and confirms only the findings that last, so that a rollout raises no
// alarm. The zero value is ready to use.
type history struct {
	since map[findingKey]time.Time
	// unused are the retired CAs that no endpoint needed in the previous verdict.
	unused bundle.Set
	// served has the servers that have been seen with a ready endpoint.
	served sets.Set[target.Server]
}

// findingKey identifies a finding across checks. The same finding on a new Pod counts as a new finding.
type findingKey struct {
	reason  finding.Reason
	server  target.Server
	address string
	pod     types.NamespacedName
	// certificate is set for a stale certificate. A server that keeps up with frequent renewals is then never reported,
	// although it is often briefly stale.
	certificate bundle.Fingerprint
}

// confirmedFindings holds the findings on a target that have lasted long enough to be reported.
type confirmedFindings struct {
	reconcile.ServerFindings
	// Unused are the retired CAs that no endpoint needed in the last two checks.
	Unused bundle.Set
	// Unsettled is true if another check soon may confirm a finding or an unused CA.
	Unsettled bool
	// FailingSince is when the latest of the confirmed faults was first seen, or zero.
	FailingSince time.Time
	// Next is when a finding that is not yet confirmed will have lasted long enough, or zero.
	Next time.Time
}

// confirm adds a finding on a server that has lasted long enough. since is when the finding was first seen.
func (l *confirmedFindings) confirm(f *finding.Finding, since time.Time) {
	l.Warnings = append(l.Warnings, f)
	if !f.Effect.IsInconclusive() && since.After(l.FailingSince) {
		l.FailingSince = since
	}
}

// graceFor returns how long an endpoint's finding has to last before it is confirmed. usual is the default period.
func (h *history) graceFor(r verify.EndpointVerdict, usual time.Duration) time.Duration {
	if r.Finding.Is(finding.NoEndpoints) && h.served.Has(r.Server) {
		return usual / 3 // A server that had an endpoint has stopped, so the very next check confirms the finding.
	} else if r.Starting {
		return startingGrace
	}
	return usual
}

// Add records the verdict of the next check. A problem is confirmed once it has been seen twice, at least grace apart.
func (h *history) Add(report verify.TargetVerdict, grace time.Duration, now time.Time) confirmedFindings {
	forecast := cmp.Or(report.FirstOverdue(), report.Forecast)
	findings := confirmedFindings{ServerFindings: reconcile.ServerFindings{FailsAt: forecast.FailsAt, RenewalDue: forecast.RenewalDue},
		Unused:    report.Unused.Without(report.Unused.Without(h.unused)),
		Unsettled: len(report.Unused) > 0}
	since := map[findingKey]time.Time{}
	lasted := func(key findingKey, period time.Duration) bool {
		first, seen := h.since[key]
		since[key] = cmp.Or(first, now)
		if due := since[key].Add(period); due.After(now) && period > grace {
			findings.Next = plan.Earliest(findings.Next, due)
		}
		return seen && now.Sub(first) >= period
	}

	for _, r := range report.Verdicts {
		if r.Endpoint.Ready {
			h.served = h.served.Union(sets.New(r.Server))
		}
		key := findingKey{server: r.Server, address: r.Endpoint.Address, pod: r.Endpoint.Pod}
		stale := slices.IndexFunc(report.Remarks, func(f *finding.Finding) bool {
			return f.Is(finding.ServerCertificateStale) && f.Endpoint == verify.At(r.Endpoint)
		})
		switch {
		case r.Finding != nil:
			key.reason = r.Finding.Reason
			if lasted(key, h.graceFor(r, grace)) {
				findings.confirm(r.Finding, since[key])
			} else {
				findings.Unsettled = true
			}
		case stale >= 0:
			key.reason, key.certificate = finding.ServerCertificateStale, bundle.FingerprintOf(r.Endpoint.Chain[0].Raw)
			if lasted(key, staleAfter) {
				findings.Warnings = append(findings.Warnings, report.Remarks[stale])
			}
		}
	}
	for _, r := range report.Verdicts {
		// This key has no address or Pod, so the finding lasts while Pods come and go.
		key := findingKey{reason: finding.UnverifiedServer, server: r.Server}
		if _, counted := since[key]; !counted && isUnverified(r) && lasted(key, unverifiedAfter) {
			findings.Warnings = append(findings.Warnings, unverified(r))
		}
	}
	for _, remark := range report.Remarks {
		if isServerEvent(remark) && lasted(findingKey{reason: remark.Reason}, grace) {
			findings.Warnings = append(findings.Warnings, remark)
		}
	}
	h.since, h.unused = since, report.Unused
	return findings
}

// isServerEvent reports whether a remark becomes an Event after the usual grace. A stale certificate has a grace of its own.
// The audit reports the remarks on bundles, except for a pinned leaf that a controller wrote.
func isServerEvent(remark *finding.Finding) bool {
	return finding.Lookup(remark.Reason).Reach == finding.Event && !remark.Is(finding.ServerCertificateStale) ||
		remark.Is(finding.BundlePinsLeaf)
}

// isUnverified reports whether a server could not be checked, for a reason that gets no Event of its own.
func isUnverified(r verify.EndpointVerdict) bool {
	return finding.EffectOf(r.Finding).IsInconclusive() && finding.Lookup(r.Finding.Reason).Reach < finding.Event
}

func unverified(r verify.EndpointVerdict) *finding.Finding {
	return r.Finding.WithReason(finding.UnverifiedServer).
		WithConsequence(fmt.Sprintf("%s could not be checked for %d minutes, so it is not known whether calls pass",
			r.Server, int(unverifiedAfter.Minutes()))).
		WithFix("Let the injector reach the server and read its endpoints, or leave the target out with --exclude")
}
