package verify

import (
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/kube"
	"github.com/cainjector/cainjector/internal/probe"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
)

// ReviewFinding judges the reply to a review as the API server does. The finding is for the caller to place at the endpoint.
func ReviewFinding(r probe.Review, w *target.Webhook) *finding.Finding {
	const ours = "The review's made-up object may be the cause"
	switch reply := r.Reply; {
	case reply.Outcome == probe.Forbidden:
		return finding.New(finding.ServerNotChecked, "was not sent a review").WithDetail(reply.Detail).
			Lacking("create pods/proxy").WithFix("Get that right, or give --call=false")
	case reply.Outcome == probe.Silent:
		return callFailed("does not answer a review at %s within its timeout of %s", w.Path, w.Timeout)
	case reply.Outcome == probe.Dropped, reply.Outcome == probe.Refused:
		return finding.New(finding.CallInconclusive, "dropped the connection on a review at %s", w.Path).
			WithEvidence(ours).WithDetail(reply.Detail)
	case reply.Outcome != probe.Answered:
		return finding.New(finding.ServerNotChecked, "was not seen to answer a review").WithDetail(reply.Detail)
	case reply.Status == http.StatusNotFound || reply.Status == http.StatusMethodNotAllowed:
		return callFailed("answers %d to a review at the path %s", reply.Status, w.Path).
			WithFix("Set the path in clientConfig to one that it serves")
	case reply.Status < http.StatusOK || reply.Status > http.StatusPartialContent:
		return finding.New(finding.CallInconclusive, "answers %d to a review at %s", reply.Status, w.Path).
			WithEvidence(ours).WithDetail(reply.Message())
	}
	return bodyFinding(r, w)
}

func callFailed(format string, args ...any) *finding.Finding {
	return finding.New(finding.ServerCallFailed, format, args...)
}

func bodyFinding(r probe.Review, w *target.Webhook) *finding.Finding {
	var reply struct {
		metav1.TypeMeta `json:",inline"`
		Response        *struct {
			UID       types.UID `json:"uid"`
			Patch     []byte    `json:"patch"`
			PatchType string    `json:"patchType"`
		} `json:"response"`
	}
	switch err := kube.Decode(r.Reply.Body, &reply); {
	case err != nil:
		return callFailed("answers a review at %s with something else", w.Path).WithDetail(r.Reply.Message())
	case reply.Response == nil:
		return callFailed("replies to a review with no response in it")
	case strings.HasSuffix(r.APIVersion, "/v1beta1"): // The API server checks no more of that version.
	case reply.TypeMeta != r.TypeMeta:
		return callFailed("replies with the apiVersion %s and the kind %s", text.Quote(reply.APIVersion), text.Quote(reply.Kind)).
			WithFix("Have it reply with %s and %s, as it was asked", r.APIVersion, r.Kind)
	case reply.Response.UID != r.UID:
		return callFailed("replies with another uid than the request's").WithFix("Have it copy request.uid to response.uid")
	case (len(reply.Response.Patch) > 0) != (reply.Response.PatchType != "") || !w.Mutating && len(reply.Response.Patch) > 0:
		return callFailed("replies with a patch or a patchType that the API server rejects").
			WithFix("Have a mutating webhook return both or neither, and a validating one neither")
	}
	return nil
}

// withReviews returns a result that has not failed, with what the endpoint's replies to reviews add.
func (t Target) withReviews(result Result) Result {
	e := result.Endpoint
	for _, found := range target.FindInEach(result.Fields, func(f target.Field) []*finding.Finding {
		if review, sent := e.Reviews[f.Webhook]; sent {
			return []*finding.Finding{ReviewFinding(review, f.Webhook)}
		} else if e.Reviews == nil || f.Webhook == nil || f.Webhook.TakesDryRun() {
			return nil
		}
		return []*finding.Finding{finding.New(finding.CallSkipped, "was not sent a review, because the entry's sideEffects rules out a dry run")}
	}) {
		problem := t.about(found.Fields, found.At(At(e)))
		if effect := finding.EffectOf(problem); effect.IsProblem() && effect > finding.EffectOf(result.Finding) {
			problem, result.Finding, result.Fields = result.Finding, problem, found.Fields
		}
		if problem != nil {
			result.Remarks = append(result.Remarks, problem)
		}
	}
	return result
}
