package cause

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/diagnosis/match"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// volumeDelay is how long the kubelet may take to update a mounted Secret.
const volumeDelay = 2 * time.Minute

// RestartPolicy says which stale servers are restarted. The zero value restarts nothing.
type RestartPolicy struct {
	// Annotated covers the injected targets that opt in. Injected covers all injected targets, and Audited all unmanaged
	// targets, unless they opt out.
	Annotated, Injected, Audited bool
	// Delay is how long a Pod may be stale while its calls pass.
	Delay time.Duration
}

// The values of --restart-stale-servers, and the default of --restart-delay.
const (
	RestartNever        = "never"
	RestartAnnotated    = "annotated"
	RestartAlways       = "always"
	DefaultRestartDelay = 10 * time.Minute
)

// IsRestartMode reports whether mode is a valid value of --restart-stale-servers.
func IsRestartMode(mode string) bool {
	return mode == RestartNever || mode == RestartAnnotated || mode == RestartAlways
}

// NewRestartPolicy returns the policy for a restart mode. audits is true if the daemon audits unmanaged targets.
func NewRestartPolicy(mode string, audits bool, delay time.Duration) RestartPolicy {
	always := mode == RestartAlways
	return RestartPolicy{Annotated: always || mode == RestartAnnotated, Injected: always, Audited: always && audits, Delay: delay}
}

// Covers reports whether the policy allows restarts of a target's servers.
func (p RestartPolicy) Covers(t verify.Target) bool {
	switch {
	case optsOut(t):
		return false
	case !t.Managed:
		return p.Audited
	}
	return p.Injected || p.Annotated && t.Restart == "true"
}

// optsOut reports whether a target forbids restarts. A malformed value counts as "false".
func optsOut(t verify.Target) bool {
	return t.Restart != "" && t.Restart != "true"
}

// Due returns when to restart a Pod that has been stale since the given time.
func (p RestartPolicy) Due(pod StalePod, since time.Time) time.Time {
	if pod.Failing {
		return since.Add(min(p.Delay, volumeDelay))
	}
	return since.Add(p.Delay)
}

// describe says what the injector will do about a stale Pod. changed is when the Pod's Secret changed.
func (p RestartPolicy) describe(pod StalePod, changed time.Time) string {
	if pod.Hold != "" {
		return "The injector does not restart the Pod, because " + string(pod.Hold)
	}
	return fmt.Sprintf("A restart of %s by the injector is due, at %s or soon after", pod.Owner, verify.FormatTime(p.Due(pod, changed)))
}

// StalePod is a Pod that mounts a certificate which would pass, and presents a different certificate.
type StalePod struct {
	Pod types.NamespacedName
	// Owner is the Pod's workload, or nil if that is not known.
	Owner *workload.Workload
	// Secret is the mounted Secret. Stored is the certificate in that Secret, and Presented is the certificate that the Pod
	// presents.
	Secret            types.NamespacedName
	Presented, Stored bundle.Fingerprint
	// Failing is true if calls to the Pod fail already.
	Failing bool
	// Hold says why the Pod is not restarted. It is empty if the restart only has to wait for its delay.
	Hold Hold
}

// Hold is the condition that holds a restart back, worded to follow "because".
type Hold string

// The conditions that hold a restart back.
const (
	HoldNotOlder        Hold = "the Pod's certificate is not older than the Secret's certificate"
	HoldNoWorkload      Hold = "the Pod is not known to belong to a Deployment, StatefulSet or DaemonSet in the Service's namespace"
	HoldRestarting      Hold = "a restart by the injector is already under way"
	HoldRestarted       Hold = "the injector has restarted the workload for this certificate before"
	HoldOperator        Hold = "an operator controls the workload, and would undo the restart"
	HoldUnknownStrategy Hold = "the workload has a strategy that this release does not know"
	HoldUnread          Hold = "a target that may call the same workload could not be checked"
	HoldPaused          Hold = "the workload is paused"
	HoldOnDelete        Hold = "the workload has the strategy OnDelete, or a partition"
	HoldRollingOut      Hold = "the workload is in a rollout"
	HoldOptedOut        Hold = "another target of the same workload opts out"
	HoldOtherTarget     Hold = "another target of the same workload would not accept the new certificate"
	HoldRecreate        Hold = "the strategy Recreate would cause an outage"
	HoldSinglePod       Hold = "replacing a single Pod would cause an outage"
	HoldMaxUnavailable  Hold = "the workload's maxUnavailable covers every ready replica, which would cause an outage"
	HoldLockOut         Hold = "calls to the webhook fail, and the webhook blocks its own Pods"
	HoldCycle           Hold = "the workload is on a cycle with another webhook, which cainjector preflight shows"
	HoldMayLockOut      Hold = "calls to the webhook fail, and the webhook may block its own Pods"
)

// RestartFacts is everything that the decision on a restart depends on, apart from consent and time.
type RestartFacts struct {
	// Owner is nil unless the Pod's workload is known.
	Owner            *workload.Workload
	ServiceNamespace string
	Stored           bundle.Fingerprint
	// Older is true if the presented certificate is older than the stored certificate.
	Older bool
	// These fields and the fields below cover all the targets that call the workload. CallsPass is true if any call to any
	// of the workload's Pods passes.
	CallsPass, OptedOut, BreaksAnother, Unread bool
	// LockOut says whether a webhook whose calls fail would block the new Pods.
	LockOut match.Certainty
	// InCycle is true if the new Pods need another webhook, whose server in turn needs these Pods.
	InCycle bool
}

// Decide returns the first condition that holds a restart back, or "".
func Decide(f RestartFacts, now time.Time) Hold {
	w := f.Owner
	if w == nil || w.Object.Namespace != f.ServiceNamespace {
		return HoldNoWorkload
	}
	restarted := slices.Contains(w.Restarts.Fingerprints, f.Stored)
	for _, condition := range []struct {
		holds bool
		hold  Hold
	}{
		{restarted && w.Restarting(now), HoldRestarting},
		{restarted, HoldRestarted},
		{!f.Older, HoldNotOlder},
		{w.Operator != "", HoldOperator},
		{w.UnknownStrategy, HoldUnknownStrategy},
		{w.Paused, HoldPaused},
		{w.OnDelete || w.Partitioned, HoldOnDelete},
		{w.RollingOut, HoldRollingOut},
		{f.OptedOut, HoldOptedOut},
		{f.BreaksAnother, HoldOtherTarget},
		{f.Unread, HoldUnread},
		{f.CallsPass && w.Recreate, HoldRecreate},
		{f.CallsPass && w.Kind != workload.Deployment && w.Ready <= 1, HoldSinglePod},
		// A Deployment counts the Pods that are down already towards its maxUnavailable.
		{f.CallsPass && (w.MaxUnavailable >= w.Replicas || w.Kind != workload.Deployment && w.MaxUnavailable >= w.Ready), HoldMaxUnavailable},
		{f.InCycle, HoldCycle},
		{f.LockOut == match.Yes, HoldLockOut},
		{f.LockOut == match.Undecided, HoldMayLockOut},
	} {
		if condition.holds {
			return condition.hold
		}
	}
	return ""
}

// stalePod decides whether the endpoint's Pod may be restarted. byOwner has the facts on all endpoints, by the UID of their
// Pod's workload. The endpoints whose workload is unknown are under the empty UID.
func (f endpointFacts) stalePod(m *storedCertificate, byOwner map[types.UID][]endpointFacts) StalePod {
	presented, next := f.Endpoint.Chain[0], m.chain[0]
	known := RestartFacts{
		Owner: f.owner(), ServiceNamespace: f.Server.Service.Namespace, Stored: bundle.FingerprintOf(next.Raw),
		// Issuers backdate by different amounts, so either end of the validity may show which certificate is newer.
		Older: !next.NotBefore.Before(presented.NotBefore) || next.NotAfter.After(presented.NotAfter),
	}
	if known.Owner != nil {
		known.InCycle = f.coldStart.WaitsInCycle(known.Owner) == match.Yes
		known.Unread = slices.ContainsFunc(byOwner[""], func(other endpointFacts) bool { return other.namespace() == known.ServiceNamespace })
		for _, other := range byOwner[known.Owner.Object.UID] {
			known.Unread = known.Unread ||
				other.Server != f.Server && other.Endpoint.Chain == nil && finding.EffectOf(other.Finding).IsInconclusive()
			known.OptedOut = known.OptedOut || optsOut(other.target)
			if other.Fails() {
				known.LockOut = max(known.LockOut, other.blocksItself())
			}
			if finding.EffectOf(other.Finding) != finding.CallsFail {
				known.CallsPass = true
				known.BreaksAnother = known.BreaksAnother || other.wouldFailAfterRestart(presented)
			}
		}
	}
	return StalePod{
		Pod: f.Endpoint.Pod, Owner: known.Owner, Secret: m.mount.Secret.Key, Presented: bundle.FingerprintOf(presented.Raw), Stored: known.Stored,
		Failing: finding.EffectOf(f.Finding) == finding.CallsFail, Hold: Decide(known, f.now),
	}
}

// wouldFailAfterRestart reports whether a new Pod would present a certificate that the target rejects. replaced is the stale
// certificate that the restart is meant to replace.
func (f endpointFacts) wouldFailAfterRestart(replaced *x509.Certificate) bool {
	return f.Endpoint.Chain != nil && f.presented() == nil && !f.unloaded().isMounted() &&
		(len(f.mountedCertificates()) > 0 || f.Endpoint.Chain[0].Equal(replaced))
}

// namespace returns the namespace of the server's Service, or of the Service that its URL names.
func (f endpointFacts) namespace() string {
	return cmp.Or(f.Server.Service, f.seen.NamedService).Namespace
}

// hasUnknownOwner reports whether calls go to a workload that a failed read kept us from identifying.
func (f endpointFacts) hasUnknownOwner() bool {
	if f.Endpoint.Pod.Name == "" {
		return f.Endpoint.Address == "" && f.Finding.Is(finding.ServerNotChecked)
	}
	return f.owner() == nil && f.evidence.Gaps.Owners
}

// RestartFailure returns the finding for a workload whose restart did not help.
func RestartFailure(w *workload.Workload) *finding.Finding {
	switch {
	case w.RecordUndone:
		return finding.New(finding.RestartUndone, w.Describe()).
			WithEvidence(fmt.Sprintf("The workload's record of the restart is gone, and the latest field manager is %q", w.LastWriter)).
			WithHint("To list the Pods", finding.Kubectl("get", "pods", "-n", w.Object.Namespace, "-l", w.PodLabels.String()))
	case !w.Finished():
		return finding.New(finding.RestartStuck, w.Describe()).WithCommands(rollout("status", w))
	}
	return finding.New(finding.RestartFailed, w.Describe()).WithHint("To see the server's arguments and volumes", onWorkload("describe", w))
}
