package cause

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
)

// changeWindow is how long before an error a change still counts as a possible cause of the error.
const changeWindow = 5 * time.Minute

// explainErrors says whether each error that the user pasted still happens. It adds that finding to the targets that do not
// fail now.
func explainErrors(cases []Case, reports []Diagnosis, now time.Time) {
	// The error for a patch that does not apply names no webhook, but the API server's counters do.
	isCounted := func(c verify.FieldCall) bool { return c.Count.Unapplied > 0 }
	patchCounted := slices.ContainsFunc(reports, func(r Diagnosis) bool { return slices.ContainsFunc(r.Calls, isCounted) })
	for i, c := range cases {
		report := &reports[i]
		if finding.EffectOf(report.Findings()...).IsFailure() {
			continue
		}
		for _, e := range c.Errors {
			fields := slices.DeleteFunc(slices.Clone(c.Target.Fields), func(f target.Field) bool {
				return !e.IsAbout(&c.Target.Target, f) || e.Kind == probe.PatchFailure && patchCounted && c.Calls[f.Entry()].Count.Unapplied == 0
			})
			if len(fields) > 0 {
				report.addRemarks(c.errorFinding(e, fields, report.TargetVerdict, now).ForWebhooks(target.Entries(fields)))
			}
		}
	}
}

func (c Case) errorFinding(e probe.CallError, fields []target.Field, report verify.TargetVerdict, now time.Time) *finding.Finding {
	calls := slices.DeleteFunc(slices.Clone(report.Calls), func(call verify.FieldCall) bool {
		return !slices.ContainsFunc(fields, func(f target.Field) bool { return f.Webhook == call.Field.Webhook })
	})
	passed := slices.ContainsFunc(calls, func(call verify.FieldCall) bool { return call.Result == verify.CallPassed }) ||
		c.Seen[fields[0].Server].APICalls[c.Target.Key.Name].Status == http.StatusOK
	// For a checkable error, our own checks cover everything that could have caused it.
	cleared := e.IsCheckable() && len(report.Verdicts) > 0 && !finding.EffectOf(report.Findings()...).IsProblem()
	// Our request to a mutating webhook has no annotations where possible, so it repeats the case of a patch that needs
	// them.
	retried := strings.Contains(e.Text, "/metadata/annotations/") && !slices.ContainsFunc(calls, func(call verify.FieldCall) bool {
		return call.Request == nil || len(call.Request.Object.GetAnnotations()) > 0
	})

	var found *finding.Finding
	switch {
	case e.Kind == probe.Denial:
		return finding.New(finding.RequestDenied).WithDetail(e.Text)
	case e.Kind == probe.ConditionFailure && !fields[0].FailsOpen: // The expression has not changed, so it fails on the same object again.
		return finding.New(finding.MatchConditionFailed).WithDetail(e.Text).
			WithEvidence("The webhook still has the expression that your error quotes").WithConsequence("So such requests are refused")
	case e.Kind == probe.PatchFailure && passed && !retried && (e.Time.IsZero() || c.Changed().Before(e.Time)):
		found = finding.New(finding.PatchNotRetried)
	case passed || cleared:
		found = finding.New(finding.PassesNow)
	default:
		found = finding.New(finding.ErrorNotRetried)
	}
	return found.WithEvidence(describeError(e, c.Seen[fields[0].Server], now)...).WithEvidence(c.changesAround(e.Time, now)...)
}

// failureDescriptions describes each outcome of a failed call, for use after "Your error was".
var failureDescriptions = map[probe.Outcome]string{
	probe.Refused: "a connection that was refused", probe.Silent: "a timeout", probe.Dropped: "a connection that ended too soon",
	probe.ProxyFailed: "from the API server's HTTPS_PROXY", probe.NoTunnel: "from the API server's tunnel",
}

// describeError returns what went wrong, where and when.
func describeError(e probe.CallError, seen probe.Observation, now time.Time) []string {
	if !e.IsFailure() {
		return nil
	}
	sentence := "Your error was " + cmp.Or(failureDescriptions[e.Outcome()], "this: "+text.ClipMiddle(e.Text, maxQuoteLength))
	if host, _, err := net.SplitHostPort(e.Dialled()); err == nil {
		sentence += ", at " + e.Dialled()
		isEndpoint := slices.ContainsFunc(seen.Endpoints, func(known probe.Endpoint) bool { return known.Address == e.Dialled() })
		if host == seen.ClusterIP {
			sentence += ", the Service's cluster IP"
		} else if seen.ClusterIP != "" && !isEndpoint {
			sentence += ", which is not among the Service's current addresses"
		}
	}
	if e.Time.IsZero() {
		return []string{sentence}
	}
	return []string{sentence, "Your error happened " + verify.Ago(e.Time, now)}
}

// changesAround lists the recent changes to the target and its servers, oldest first. If the error is older than
// recentChange, the list starts shortly before the error.
func (c Case) changesAround(errorTime, now time.Time) (sentences []string) {
	since := now.Add(-recentChange)
	if !errorTime.IsZero() && errorTime.Add(-changeWindow).Before(since) {
		since = errorTime.Add(-changeWindow)
	}
	changes := map[string]time.Time{"The target, which holds the bundle, was written": c.Target.Managers.Changed}
	for _, pod := range c.pods() {
		changes["Pod "+pod.Key.String()+" became ready"] = pod.ReadySince
		end := pod.LastEnd
		changes[fmt.Sprintf("Container %s of Pod %s ended (%s) and was restarted", end.Container, pod.Key, end.How)] = end.Time
		if pod.Owner != nil {
			changes["A rollout of the "+pod.Owner.Describe()+" ended"] = pod.Owner.RolledOut
		}
		for _, mount := range pod.Mounts {
			if mount.Secret != nil && len(mount.Secret.Certificates) > 0 {
				changes["Secret "+mount.Secret.Key.String()+" was written"] = mount.Secret.Changed
			}
		}
	}
	byTime := func(a, b string) int { return cmp.Or(changes[a].Compare(changes[b]), cmp.Compare(a, b)) }
	for _, change := range slices.SortedFunc(maps.Keys(changes), byTime) {
		if changes[change].After(since) {
			sentences = append(sentences, change+" "+verify.Ago(changes[change], now))
		}
	}
	if len(sentences) == 0 {
		return []string{"No change to the target or its Pods was seen since " + verify.FormatTime(since)}
	}
	return sentences
}
