package verify

import (
	"fmt"
	"net/http"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
)

// ReviewFinding judges the reply to a review as the API server does. The finding is for the caller to place at the endpoint.
func ReviewFinding(r probe.Review, w *target.Webhook) *finding.Finding {
	const ours = "The review's made-up object may be the cause, and the API server has counted no real call that would tell"
	switch reply := r.Reply; {
	case reply.Outcome == probe.Forbidden:
		return finding.New(finding.ReviewNotSent).WithDetail(reply.Detail).Lacking(probe.ProxyRight("create"))
	case reply.Outcome == probe.Silent:
		return finding.New(finding.ReviewTimedOut, w.Path, w.Timeout)
	case reply.Outcome == probe.Dropped, reply.Outcome == probe.Refused:
		return finding.New(finding.ReviewDropped, w.Path).WithEvidence(ours).WithDetail(reply.Detail)
	case reply.Outcome != probe.Answered:
		return finding.New(finding.ReviewNotSeen).WithDetail(reply.Detail)
	case reply.Status == http.StatusNotFound || reply.Status == http.StatusMethodNotAllowed:
		return finding.New(finding.PathNotServed, reply.Status, w.Path)
	case reply.Status < http.StatusOK || reply.Status > http.StatusPartialContent:
		return finding.New(finding.CallInconclusive, reply.Status, w.Path).WithEvidence(ours).WithDetail(reply.Message())
	}
	return bodyFinding(r, w)
}

// withTiming returns the finding on a review with what its duration adds.
func (t Target) withTiming(problem *finding.Finding, reply probe.Reply, w *target.Webhook) *finding.Finding {
	if problem == nil && reply.Duration.Seconds() >= nearTimeout*w.Timeout.Seconds() {
		return finding.New(finding.ReviewSlow, fmt.Sprintf("%.1f", reply.Duration.Seconds()), w.Timeout).FixedBy(t.timeoutFix(w))
	} else if reply.Outcome == probe.Silent {
		return problem.FixedBy(t.timeoutFix(w))
	}
	return problem
}

// withReviews returns a result that has not failed, with what the endpoint's replies to reviews add.
func (t Target) withReviews(result Result) Result {
	e := result.Endpoint
	for _, found := range target.FindInEach(result.Fields, func(f target.Field) []*finding.Finding {
		if review, sent := e.Reviews[f.Webhook]; sent {
			return []*finding.Finding{t.withTiming(ReviewFinding(review, f.Webhook), review.Reply, f.Webhook)}
		} else if e.Reviews == nil || f.Webhook == nil || f.Webhook.TakesDryRun() {
			return nil
		}
		return []*finding.Finding{finding.New(finding.CallSkipped)}
	}) {
		problem := t.about(found.Fields, found.At(At(e)))
		if problem.Effect.IsProblem() && problem.Effect > finding.EffectOf(result.Finding) && !problem.Is(finding.CallInconclusive) {
			problem, result.Finding, result.Fields = result.Finding, problem, found.Fields
		}
		if problem != nil {
			result.remarks = append(result.remarks, problem)
		}
	}
	return result
}
