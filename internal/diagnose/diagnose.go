// Package diagnose turns what a server showed, and what stands behind it, into a cause and a fix. It also decides
// whether a restart would help. It is pure, and gives a cause only on evidence.
package diagnose

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/verify"
	"github.com/cainjector/cainjector/internal/workload"
)

// Case is all that was gathered on one target.
type Case struct {
	Subject  verify.Subject
	Seen     verify.Observations
	Report   verify.Report
	Evidence map[target.Server]workload.Evidence
}

// Report is a verdict whose findings have their causes.
type Report struct {
	verify.Report
	// Stale lists the Pods that have not loaded their certificate, if the target consents to restarts.
	Stale []StalePod
	// Workloads has the UID of each owner that was read. It is true if none of its Pods fails or is stale.
	Workloads map[types.UID]bool
}

// Request says what has to be read to explain the results of one server. thorough asks for owners and Secrets in any case.
func (c Case) Request(server target.Server, thorough bool) workload.Request {
	request := workload.Request{Namespace: server.Service.Namespace}
	for _, r := range c.Report.Results {
		if r.Server != server {
			continue
		}
		if r.Endpoint.Pod.Name != "" {
			request.Pods = append(request.Pods, r.Endpoint.Pod)
		}
		request.Owners = request.Owners || thorough || fails(r) || r.Stale != nil || r.NeedsRetiredCA || !r.Overdue.FailsAt.IsZero() ||
			len(r.Remarks) > 0 && len(c.Subject.Revoked) > 0 || c.pinnedField(r) != nil
		if is(r, finding.NoEndpoints) {
			request.Selector = c.Seen[server].Selector
		}
		request.NamespaceObject = request.NamespaceObject || is(r, finding.ServiceNotFound) ||
			slices.ContainsFunc(r.Fields, func(f target.Field) bool {
				return f.BlocksPods(target.PodLabels{Namespace: request.Namespace}) == target.Undecided && f.Webhook.NamespaceSelector != nil
			})
	}
	return request
}

func is(r verify.Result, why finding.Reason) bool {
	return r.Finding != nil && r.Finding.Reason == why
}

// fails reports whether an endpoint's calls fail, or our own attempt did.
func fails(r verify.Result) bool {
	return finding.EffectOf(r.Finding) >= finding.CallsMayFail
}

// pinnedField returns an unmanaged target's field that holds only a server's own certificate, or nil.
func (c Case) pinnedField(r verify.Result) *target.Field {
	if i := slices.IndexFunc(r.Fields, func(f target.Field) bool { return verify.PinnedLeaf(f) != nil }); i >= 0 &&
		!c.Subject.Managed {
		return &r.Fields[i]
	}
	return nil
}

// Explain returns a report for each case. They are judged together, since one workload may serve several targets.
func Explain(cases []Case, policy RestartPolicy, now time.Time) []Report {
	byOwner := map[types.UID][]situation{}
	for _, c := range cases {
		for _, r := range c.Report.Results {
			if s := c.situation(r, now); s.owner() != nil {
				byOwner[s.owner().Object.UID] = append(byOwner[s.owner().Object.UID], s)
			}
		}
	}
	reports := make([]Report, len(cases))
	for i, c := range cases {
		reports[i] = c.explain(policy, byOwner, now)
	}
	return reports
}

func (c Case) explain(policy RestartPolicy, byOwner map[types.UID][]situation, now time.Time) Report {
	report := Report{Report: c.Report, Workloads: map[types.UID]bool{}}
	report.Results, report.Remarks = slices.Clone(c.Report.Results), slices.Clone(c.Report.Remarks)
	for i, r := range c.Report.Results {
		s, explained := c.situation(r, now), &report.Results[i]
		unloaded := s.unloaded()
		if fails(r) {
			explained.Finding = s.explainFailure()
		} else {
			explained.Stale = s.explainStale(unloaded)
		}
		report.Remarks = s.withRealFix(report.Remarks, unloaded)
		if w := s.owner(); w != nil {
			healthy, known := report.Workloads[w.Object.UID]
			report.Workloads[w.Object.UID] = (healthy || !known) && !fails(r) && unloaded == nil
		}
		if unloaded != nil && policy.Covers(c.Subject) {
			stale := s.stalePod(unloaded, byOwner)
			report.Stale = append(report.Stale, stale)
			report.addRestart(explained, stale, policy.sentence(stale, unloaded.mount.Secret.Changed))
		}
		for _, remark := range append(s.ownPodsRemarks(), s.pinnedRemark()) {
			report.addRemark(remark)
		}
	}
	return report
}

// addRemark skips one that is nil or repeated.
func (r *Report) addRemark(remark *finding.Finding) {
	if remark != nil && !slices.ContainsFunc(r.Remarks, func(other *finding.Finding) bool { return *other == *remark }) {
		r.Remarks = append(r.Remarks, remark)
	}
}

// situation is one result, with the evidence on it.
type situation struct {
	verify.Result
	subject verify.Subject
	// all are the target's results, this one included.
	all      []verify.Result
	seen     verify.Observation
	evidence workload.Evidence
	// pod is nil unless the endpoint is one, and it was read. pinned is nil unless the bundle is a leaf.
	pod    *workload.Pod
	pinned *target.Field
	now    time.Time
}

func (c Case) situation(r verify.Result, now time.Time) situation {
	evidence := c.Evidence[r.Server]
	return situation{
		Result: r, subject: c.Subject, all: c.Report.Results, seen: c.Seen[r.Server], evidence: evidence,
		pod: evidence.Pods[r.Endpoint.Pod], pinned: c.pinnedField(r), now: now,
	}
}

func (s situation) owner() *workload.Workload {
	if s.pod == nil {
		return nil
	}
	return s.pod.Owner
}

// replicas returns the situations of the server's other endpoints whose Pods were read.
func (s situation) replicas() (others []situation) {
	for _, r := range s.all {
		if other := s; r.Server == s.Server && r.Endpoint.Address != s.Endpoint.Address {
			if other.Result, other.pod = r, s.evidence.Pods[r.Endpoint.Pod]; other.pod != nil {
				others = append(others, other)
			}
		}
	}
	return others
}

// cause is why calls fail. Its text comes before the symptom, and its fix replaces the symptom's.
type cause struct {
	text, fix string
}

// explainFailure tries the causes in order, so that the first is the cause and those that follow from it stay quiet.
func (s situation) explainFailure() *finding.Finding {
	symptom := *s.Finding
	if s.presented() != nil && strings.Contains(symptom.Cause, s.subject.NotLoadedSentence()) { // It does not use the source's Secret.
		symptom.Cause, symptom.Fix = strings.Replace(symptom.Cause, s.subject.NotLoadedSentence(), "", 1), ""
	}
	for _, find := range []func() *cause{
		s.leftover, s.noReadyPod, s.selectorTooWide, s.oldReplicaSet, s.meshSidecar, s.notLoaded, s.wrongBundle, s.ownCAs, s.wrongPort,
	} {
		if c := find(); c != nil {
			evidence := strings.Replace(symptom.Cause, s.subject.NotLoadedSentence(), "", 1)
			if strings.HasPrefix(c.text, s.Endpoint.String()) {
				evidence = strings.Replace(evidence, s.Endpoint.String(), "It", 1)
			}
			return &finding.Finding{Reason: symptom.Reason, Cause: c.text + ". " + evidence, Fix: c.fix}
		}
	}
	if len(s.evidence.Unread) > 0 {
		return finding.AddSentence(&symptom, "The cause may be hidden: "+strings.Join(s.evidence.Unread, ", and "))
	}
	return &symptom
}

// kubectl returns a command in backquotes. Its arguments must be names that the API server has validated, or quoted.
func kubectl(format string, args ...any) string {
	return "`kubectl " + fmt.Sprintf(format, args...) + "`"
}

// quotedJSON returns a value as one word of a shell command.
func quotedJSON[T any](value T) string {
	return "'" + strings.NewReplacer("'", `\u0027`, "`", `\u0060`).Replace(toJSON(value)) + "'"
}

func toJSON[T any](value T) string {
	encoded, _ := json.Marshal(value) // Only maps, strings and API types are given.
	return string(encoded)
}

// targetName returns the target as kubectl takes it.
func (s situation) targetName() string {
	return s.subject.Kind.Name() + " " + s.subject.Name
}
