package verify

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/kube"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
)

// finding judges the reply to a review as the API server does. The cause continues a sentence that begins with the endpoint.
func (r Review) problem(w *target.Webhook, mutating bool) *finding.Finding {
	failed := func(format string, args ...any) *finding.Finding {
		return finding.New(finding.ServerCallFailed, format, args...)
	}
	const ours = "The review's made-up object may be the cause"
	switch reply, path := r.Reply, text.Printable(w.Path); {
	case reply.Outcome == Forbidden:
		return finding.New(finding.ServerNotChecked, "was not sent a review: %s", reply.Detail).WithFix("Get that right, or leave out --call")
	case reply.Outcome == NotMade:
		return finding.New(finding.ServerNotChecked, "was not sent a review: %s", reply.Detail)
	case reply.Outcome == Silent:
		return failed("does not answer a review at %s within its timeout of %s", path, w.Timeout)
	case reply.Outcome != Answered:
		return finding.New(finding.CallInconclusive, "dropped the connection on a review at %s: %s. %s", path, reply.Detail, ours)
	case reply.Status == http.StatusNotFound || reply.Status == http.StatusMethodNotAllowed:
		return failed("answers %d to a review at the path %s", reply.Status, path).WithFix("Set the path in clientConfig to one that it serves")
	case reply.Status < http.StatusOK || reply.Status > http.StatusPartialContent:
		return finding.New(finding.CallInconclusive, "answers %d to a review at %s: %s. %s", reply.Status, path, reply.message(), ours)
	}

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
		return failed("answers a review at %s with something else: %s", text.Printable(w.Path), r.Reply.message())
	case reply.Response == nil:
		return failed("replies to a review with no response in it")
	case strings.HasSuffix(r.APIVersion, "/v1beta1"): // The API server checks no more of that version.
	case reply.TypeMeta != r.TypeMeta:
		return failed("replies with the apiVersion %s and the kind %s", text.Quote(reply.APIVersion), text.Quote(reply.Kind)).
			WithFix("Have it reply with %s and %s, as it was asked", r.APIVersion, r.Kind)
	case reply.Response.UID != r.UID:
		return failed("replies with another uid than the request's").WithFix("Have it copy request.uid to response.uid")
	case (len(reply.Response.Patch) > 0) != (reply.Response.PatchType != "") || !mutating && len(reply.Response.Patch) > 0:
		return failed("replies with a patch or a patchType that the API server rejects").
			WithFix("Have a mutating webhook return both or neither, and a validating one neither")
	}
	return nil
}

// withReviews returns a result that has not failed, with what the endpoint's replies to reviews add.
func (s Subject) withReviews(result Result) Result {
	e := result.Endpoint
	for _, found := range target.FindInEach(result.Fields, func(f target.Field) []*finding.Finding {
		if review, sent := e.Reviews[f.Webhook]; sent {
			return []*finding.Finding{review.problem(f.Webhook, s.Kind.Name() == target.KindMutatingWebhookConfiguration)}
		} else if e.Reviews == nil || f.Webhook == nil || takesDryRun(f.Webhook) {
			return nil
		}
		return []*finding.Finding{finding.New(finding.CallSkipped,
			"was not sent a review, because the entry's sideEffects rules out a dry run")}
	}) {
		explained := s.explain(e.String()+" ", found.Finding, found.Fields)
		if effect := finding.EffectOf(explained); effect.IsProblem() && effect > finding.EffectOf(result.Finding) {
			explained, result.Finding, result.Fields = result.Finding, explained, found.Fields
		}
		if explained != nil {
			result.Remarks = append(result.Remarks, explained)
		}
	}
	return result
}

// withAPICall returns the results for an APIService, as corrected by a real call and by its Available condition.
func (s Subject) withAPICall(results []Result, server target.Server, call Reply) []Result {
	passed := call.Outcome == Answered && call.Status == http.StatusOK
	// A 403 is about the user, and a 429 about the load.
	failed := call.Outcome == Silent ||
		call.Outcome == Answered && !slices.Contains([]int{http.StatusOK, http.StatusForbidden, http.StatusTooManyRequests}, call.Status)
	var words []string
	if failed {
		version, group, _ := strings.Cut(s.Name, ".")
		words = append(words, fmt.Sprintf("GET /apis/%s/%s fails: %s", group, version, call.message()))
	}
	if s.Unavailable != "" {
		words = append(words, "The APIService is not Available: "+text.ClipMiddle(s.Unavailable, 2*maxErrorLength))
	}

	cause := strings.Join(words, ". ")
	for i := range results {
		switch r := &results[i]; {
		case r.Finding == nil:
		case cause != "" && finding.EffectOf(r.Finding) == finding.CallsFail:
			r.Finding.Cause += ". " + cause
			return results
		case cause == "" && passed && r.Finding.Reason == finding.ServiceHeadless: // So this API server routes to endpoints.
			r.Finding = nil
		case cause == "" && passed && r.Finding.Reason == finding.ServerUnreachable:
			r.Finding = s.explain(r.Endpoint.String()+" ", certificateNotSeen("serves a real call", r.Endpoint), r.Fields)
		}
	}
	if cause != "" {
		problem := s.explain("", finding.New(finding.ServerCallFailed, "%s", cause), s.Fields)
		results = append(results, Result{Server: server, Fields: s.Fields, Finding: problem})
	}
	return results
}
