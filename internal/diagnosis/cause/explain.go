// Package cause explains a verdict. It combines what a server showed with the Pods, workloads and Secrets behind the server,
// and returns a cause and a fix. It also decides whether a restart would help.
//
// It is the last step of a diagnosis, after package verify. It is pure, and names a cause only on evidence.
package cause

import (
	"slices"
	"time"

	"golang.org/x/net/http/httpproxy"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/diagnosis/coldstart"
	"github.com/cainjector/cainjector/internal/diagnosis/dryrun"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
)

// Case is everything that was gathered on one target.
type Case struct {
	Target   verify.Target
	Seen     probe.Observations
	Verdict  verify.TargetVerdict
	Evidence map[target.Server]workload.Evidence
	// Access says whether the server may write the target. It is zero unless that affects a finding.
	Access Access
	// ColdStart is nil unless some case needs it.
	ColdStart *coldstart.Analysis
	// This field and the fields below are set only by an investigation. Others are all the cluster's targets, and are listed
	// only if a Service or a port of this target is missing.
	Others  []*target.Target
	Network map[target.Server]Network
	// OtherPorts has, for each failing server, the other ports of one of its Pods that present a certificate.
	OtherPorts map[target.Server][]probe.Endpoint
	// Source is the issuance of the Certificate that the target names. It is set if a server presents that certificate
	// without mounting its Secret.
	Source *workload.Issuance
	// Calls has the results of the real calls. Proxy has the API server's proxy settings, if some real call has failed.
	Calls dryrun.Calls
	Proxy httpproxy.Config
	// Errors are the errors that the user has pasted. They may be about other targets.
	Errors       []probe.CallError
	Investigated bool
}

// Diagnosis is a verdict whose findings have their causes.
type Diagnosis struct {
	verify.TargetVerdict
	// Stale lists the Pods that have not loaded their certificate, if the target consents to restarts.
	Stale []StalePod
	// Workloads has the certificates that each workload's Pods present, by the workload's UID.
	Workloads map[types.UID][]Presentation
	// Gaps says what could not be read about the servers that pass. For a server that fails, the finding itself says what
	// could not be read.
	Gaps workload.Gaps
}

// EvidenceRequest says what has to be read to explain the results of one server. If thorough is true, it asks for the owners and
// Secrets even of Pods that pass.
func (c Case) EvidenceRequest(server target.Server, thorough bool) workload.EvidenceRequest {
	request := workload.EvidenceRequest{Namespace: server.Service.Namespace}
	for _, r := range c.Verdict.Verdicts {
		if r.Server != server {
			continue
		}
		if r.Endpoint.Pod.Name != "" {
			request.Pods = append(request.Pods, r.Endpoint.Pod)
		}
		request.Owners = request.Owners || thorough || c.needsOwner(r)
		if r.Finding.Is(finding.NoEndpoints, finding.ServicePortNotFound) {
			request.Selector = c.Seen[server].Selector
		}
		if r.Endpoint.Pod.Name != "" && probeStatus(c.Target, c.Seen[server]) != 0 {
			request.LogOf = r.Endpoint
		}
		request.Policies = request.Policies || r.Finding.Is(finding.ServerBlocked)
		request.Services = request.Services || r.Finding.Is(finding.ServiceNotFound)
	}
	return request
}

// Changed returns the latest time at which the target was changed, or one of its Pods became ready.
func (c Case) Changed() time.Time {
	changed := c.Target.Managers.Changed
	for _, pod := range c.pods() {
		if pod.ReadySince.After(changed) {
			changed = pod.ReadySince
		}
	}
	return changed
}

// pods returns the Pods behind the target's endpoints that were read, without repeats.
func (c Case) pods() (pods []*workload.Pod) {
	for _, r := range c.Verdict.Verdicts {
		pod := c.Evidence[r.Server].Pods[r.Endpoint.Pod]
		if pod != nil && !slices.ContainsFunc(pods, func(other *workload.Pod) bool { return other.Key == pod.Key }) {
			pods = append(pods, pod)
		}
	}
	return pods
}

// needsOwner reports whether an endpoint has a fault that its Pod's owner or Secrets could explain.
func (c Case) needsOwner(r verify.EndpointVerdict) bool {
	serving := verify.ServingChain(c.Target.Serving, r.Server.Host())
	presentsAnother := serving != nil && r.Endpoint.Chain != nil && !serving[0].Equal(r.Endpoint.Chain[0])
	return r.Fails() || presentsAnother || r.NeedsRetiredCA || !r.Overdue.FailsAt.IsZero() ||
		slices.ContainsFunc(c.Verdict.Remarks, func(f *finding.Finding) bool { return f.Is(finding.BundlePinsLeaf, finding.RevokedCAInUse) })
}

// Explain returns a diagnosis for each case. The cases are judged together, since one workload may serve several targets.
func Explain(cases []Case, policy RestartPolicy, now time.Time) []Diagnosis {
	byOwner := map[types.UID][]endpointFacts{}
	for _, c := range cases {
		for _, r := range c.Verdict.Verdicts {
			if f := c.facts(r, now); f.owner() != nil {
				byOwner[f.owner().Object.UID] = append(byOwner[f.owner().Object.UID], f)
			} else if f.hasUnknownOwner() {
				byOwner[""] = append(byOwner[""], f)
			}
		}
	}
	reports := make([]Diagnosis, len(cases))
	for i, c := range cases {
		reports[i] = c.explain(policy, byOwner, now)
	}
	explainErrors(cases, reports, now)
	return reports
}

func (c Case) explain(policy RestartPolicy, byOwner map[types.UID][]endpointFacts, now time.Time) Diagnosis {
	report := Diagnosis{TargetVerdict: c.Verdict, Workloads: map[types.UID][]Presentation{}}
	report.Verdicts, report.FailedCalls = slices.Clone(c.Verdict.Verdicts), slices.Clone(c.Verdict.FailedCalls)
	for i, r := range c.Verdict.Verdicts {
		f, explained := c.facts(r, now), &report.Verdicts[i]
		if w := f.owner(); w != nil {
			report.Workloads[w.Object.UID] = append(report.Workloads[w.Object.UID], f.presentation())
		}
		unloaded := f.unloaded()
		report.Remarks = f.explainRemarks(report.Remarks, unloaded)

		var restart []string
		if unloaded.isMounted() && policy.Covers(c.Target) {
			pod := f.stalePod(unloaded, byOwner)
			report.Stale, restart = append(report.Stale, pod), []string{policy.describe(pod, unloaded.mount.Secret.Changed)}
			if pod.Hold == HoldRestarted {
				report.addRemarks(RestartFailure(pod.Owner))
			}
		}
		if r.Fails() {
			explained.Finding = explainFailure(f).WithEvidence(restart...)
			explained.Starting = r.Starting &&
				!slices.ContainsFunc(f.evidence.Selected, func(p *workload.Pod) bool { return p.State == workload.Crashing })
		} else if f.isStale(unloaded) {
			stale := f.staleFinding(unloaded)
			// The Secret's certificate has been renewed already, so no further renewal will put off the failure.
			explained.Overdue = verify.Forecast{FailsAt: stale.FailsAt}
			report.addRemarks(stale.WithEvidence(restart...))
		}
		explained.Finding = f.withHint(explained.Finding)
		if !r.Fails() {
			report.addUpkeepRemarks(f)
			report.Gaps.Add(f.evidence.Gaps)
		}
	}
	for i, r := range c.Verdict.FailedCalls {
		f := c.facts(r, now)
		report.FailedCalls[i].Finding = f.withHint(explainCall(f, c.Proxy))
	}
	failures := slices.DeleteFunc(report.Findings(), func(f *finding.Finding) bool { return !f.Effect.IsFailure() })
	for _, r := range c.Verdict.Verdicts {
		report.addRemarks(c.facts(r, now).cycleRemarks(failures)...)
	}
	report.addRemarks(c.unconfirmedSelfManagement(now))
	if c.Investigated && !finding.EffectOf(report.Findings()...).IsFailure() {
		report.addRemarks(c.outOfMemory(now)...)
	}
	return report
}

// explainRemarks adds what the endpoint's Pod shows to the remarks about that endpoint. It drops the remarks that a more
// urgent finding replaces.
func (f endpointFacts) explainRemarks(remarks []*finding.Finding, unloaded *storedCertificate) (explained []*finding.Finding) {
	presented := f.presented()
	for _, remark := range remarks {
		here := remark.Endpoint == verify.At(f.Endpoint)
		keepsRetired := here && remark.Is(finding.RetiredCAInUse)
		foretells := here && remark.Is(finding.ServerCertificateExpiring, finding.RetiredCALeaving)
		switch {
		case f.isOwnPinnedLeaf(remark) && f.Finding.Is(finding.ServerUntrusted), foretells && f.isStale(unloaded):
			continue
		case f.isOwnPinnedLeaf(remark):
			remark = f.withInjectFix(remark)
		case keepsRetired && presented != nil:
			remark = remark.WithFix("Reissue the certificate in %s", presented.secret).WithAction(finding.Reissue)
		case keepsRetired && unloaded != nil:
			remark = remark.FixedBy(f.notLoaded(unloaded).Fix)
		case foretells:
			remark = f.whyNotRenewed(remark)
		}
		if here {
			remark = f.withHint(remark)
		}
		explained = append(explained, remark)
	}
	return explained
}

// addUpkeepRemarks warns of what will make a passing server fail at its next restart, renewal or connection.
func (r *Diagnosis) addUpkeepRemarks(f endpointFacts) {
	if incomplete := f.rotationIncomplete(); incomplete != nil {
		r.Remarks = slices.DeleteFunc(slices.Clone(r.Remarks), f.followsFromOldCA)
		r.addRemarks(incomplete)
	}
	r.addRemarks(f.missingMounts()...)
	r.addRemarks(f.issuerMissing(), f.oldConnectionInUse())
}

// addRemarks adds remarks, and skips nil and repeated remarks.
func (r *Diagnosis) addRemarks(remarks ...*finding.Finding) {
	for _, remark := range remarks {
		if remark != nil && !remark.IsAmong(r.Remarks) {
			r.Remarks = append(r.Remarks, remark)
		}
	}
}

// endpointFacts is the verdict on one endpoint, with everything else that is known about the endpoint and its target.
type endpointFacts struct {
	verify.EndpointVerdict
	target verify.Target
	// verdict is the verdict on the whole target, including this endpoint.
	verdict    verify.TargetVerdict
	seen       probe.Observation
	evidence   workload.Evidence
	others     []*target.Target
	network    Network
	otherPorts []probe.Endpoint
	access     Access
	source     *workload.Issuance
	coldStart  *coldstart.Analysis
	// pod is the endpoint's Pod. It is nil if the endpoint is not a Pod, or the Pod was not read.
	pod *workload.Pod
	now time.Time
}

func (c Case) facts(r verify.EndpointVerdict, now time.Time) endpointFacts {
	evidence := c.Evidence[r.Server]
	return endpointFacts{
		EndpointVerdict: r, target: c.Target, verdict: c.Verdict, seen: c.Seen[r.Server], evidence: evidence,
		others: c.Others, network: c.Network[r.Server], otherPorts: c.OtherPorts[r.Server],
		access: c.Access, source: c.Source, coldStart: c.ColdStart, pod: evidence.Pods[r.Endpoint.Pod], now: now,
	}
}

func (f endpointFacts) owner() *workload.Workload {
	if f.pod == nil {
		return nil
	}
	return f.pod.Owner
}

// replicas returns the facts on the server's other endpoints whose Pods were read.
func (f endpointFacts) replicas() (others []endpointFacts) {
	for _, r := range f.verdict.Verdicts {
		if r.Server == f.Server && r.Endpoint.Address != f.Endpoint.Address {
			other := f
			other.EndpointVerdict, other.pod = r, f.evidence.Pods[r.Endpoint.Pod]
			if other.pod != nil {
				others = append(others, other)
			}
		}
	}
	return others
}
