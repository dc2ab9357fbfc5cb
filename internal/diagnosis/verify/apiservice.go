package verify

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
)

// withAPICall corrects the verdicts on an APIService's endpoints by a real call, by discovery and by the Available
// condition.
func (t Target) withAPICall(results []EndpointVerdict, server target.Server, seen probe.Observation) []EndpointVerdict {
	call := seen.APICalls[t.Key.Name]
	version, group, _ := strings.Cut(t.Key.Name, ".")
	passed := call.Outcome == probe.Answered && call.Status == http.StatusOK
	// A 403 is about the user, and a 429 about the load.
	failed := call.Outcome == probe.Silent ||
		call.Outcome == probe.Answered && !slices.Contains([]int{http.StatusOK, http.StatusForbidden, http.StatusTooManyRequests}, call.Status)
	var failure string
	if t.Unavailable != "" { // A call to an unavailable APIService only repeats the condition.
		failure = "The APIService is not Available: " + text.ClipMiddle(t.Unavailable, 2*maxErrorLength)
	} else if failed {
		failure = fmt.Sprintf("GET /apis/%s/%s fails: %s", group, version, text.ClipMiddle(call.Message(), maxErrorLength))
	}

	for i := range results {
		r := &results[i]
		if passed { // The call took the API server's path.
			r.remarks = slices.DeleteFunc(r.remarks, func(f *finding.Finding) bool { return f.Is(finding.APIServerPathNotChecked) })
		}
		switch {
		case failure != "" && finding.EffectOf(r.Finding) == finding.CallsFail: // The endpoint's failure accounts for the call's.
			return results
		case failure != "" || !passed:
		case r.Finding.Is(finding.ServiceHeadless): // The call passed, so this API server has aggregator routing.
			r.Finding = nil
		case r.Finding.Is(finding.ServerUnreachable):
			r.Finding = t.withConsequence(r.Fields, certificateNotSeen(r.Endpoint).At(At(r.Endpoint)))
		}
	}
	if failure == "" && (call.Outcome == probe.NotMade || call.Outcome == probe.Unrecognized) {
		problem := finding.New(finding.APICallNotMade).WithDetail(call.Detail)
		results = append(results, EndpointVerdict{Server: server, Fields: t.Fields, Finding: problem})
	}
	if failure != "" {
		problem := t.withConsequence(t.Fields, finding.New(finding.ServerCallFailed, failure))
		results = append(results, EndpointVerdict{Server: server, Fields: t.Fields, Finding: problem})
	} else if seen.StaleDiscovery[t.Key.Name] && !slices.ContainsFunc(results, EndpointVerdict.Fails) {
		problem := finding.New(finding.DiscoveryStale, group+"/"+version).
			WithConsequence("So clients do not find the API's resources, and namespaces cannot finish deleting")
		results = append(results, EndpointVerdict{Server: server, Fields: t.Fields, Finding: problem})
	}
	return results
}
