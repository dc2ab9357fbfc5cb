package verify

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/cainjector/cainjector/internal/diagnosis/dryrun"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
)

const (
	// RecentFailure is the age up to which an Event, or the end of a container, counts as evidence of the present state.
	RecentFailure = 2 * time.Minute
	// nearTimeout is the fraction of a timeout from which a call counts as slow.
	nearTimeout = 0.8
)

// CallResult summarizes the real calls to a webhook.
type CallResult string

// The results of real calls.
const (
	CallPassed CallResult = "Passed"
	CallFailed CallResult = "Failed"
	NotCalled  CallResult = "NotCalled"
	// Unused means that the cluster serves nothing for which the webhook could be called.
	Unused CallResult = "Unused"
)

// FieldCall is the verdict on the real calls through one field, and the evidence for it.
type FieldCall struct {
	Field target.Field
	dryrun.Call
	Result CallResult
	// Outcome is how the failed calls ended. It is NotTried if the evidence does not show that.
	Outcome probe.Outcome
	// Finding is nil if there is nothing to report.
	Finding *finding.Finding
}

// Seconds returns the average duration of the calls between our two reads of the counters, or 0.
func (c FieldCall) Seconds() float64 {
	if c.Increase == nil || c.Increase.Timed == 0 {
		return 0
	}
	return c.Increase.Seconds / float64(c.Increase.Timed)
}

// JudgeCall judges the real calls to a webhook. The result of our own request counts first, then the calls that the API
// server counted meanwhile, and last an Event. changed is when the target or its Pods last changed, which may have ended an
// earlier failure.
func (t Target) JudgeCall(f target.Field, call dryrun.Call, changed, now time.Time) FieldCall {
	c := FieldCall{Field: f, Call: call, Result: CallFailed}
	if c.countsEarlierTimeouts() {
		c.Increase = &probe.Count{Answered: c.Increase.Answered}
	}
	rise := cmp.Or(c.Increase, &probe.Count{})
	isSlow, ambiguous := c.Seconds() >= nearTimeout*f.Webhook.Timeout.Seconds(), call.HasNamesake
	switch {
	case c.failsOnGuess():
		c.Result, c.Finding = NotCalled, finding.New(finding.SampleNotConverted).WithDetail(c.Failure.Text)
		if c.Converted {
			c.Result, c.Finding = CallPassed, nil
		}
	case c.Failure.IsFailure():
		c.Outcome, c.Finding, ambiguous = c.Failure.Outcome(), t.failure(c), call.Ambiguous
		if c.FailedRequest != nil {
			c.Finding = c.Finding.WithEvidence("cainjector sent this dry run: " + c.FailedRequest.String())
		}
	case rise.Unapplied > 0 && f.Webhook.TakesDryRun(): // A dry run that the API server refuses is counted the same.
		c.Finding = finding.New(finding.PatchFailed).WithEvidence(countedEvidence).WithDetail(c.Error.Text)
	case f.FailsOpen && rise.FailedOpen > 0, !f.FailsOpen && rise.FailedClosed > 0:
		c.Outcome, c.Finding = countedFailure(f, *rise, isSlow)
	case c.wasAnswered():
		c.Result = CallPassed
		if isSlow {
			c.Finding = finding.New(finding.CloseToTimeout, fmt.Sprintf("%.1f", c.Seconds()), f.Webhook.Timeout).FixedBy(t.TimeoutFix(f.Webhook))
		}
	case now.Sub(c.Event.Time) < RecentFailure && c.Event.Time.After(changed) && !c.Event.IsCheckable():
		c.Failure, c.Outcome = c.Event.CallError, c.Event.Outcome()
		c.Finding = t.failure(c).WithEvidence("An Event of " + c.Event.Object + " reported the failure " + Ago(c.Event.Time, now))
	case c.Unused:
		c.Result = Unused
	default:
		c.Result, c.Finding = NotCalled, c.whyNotCalled()
	}
	if c.Result == CallFailed && ambiguous {
		c.Finding = c.Finding.NarrowedTo(finding.New(finding.FailureAmbiguous).WithBlocker(f.Entry())).WithEffect(finding.CallsMayFail)
	}
	return c
}

const countedEvidence = "The API server's metrics counted a failed call while this command ran. Only the API server's log has the error"

// countsEarlierTimeouts reports whether calls are answered now, and the failures that were counted meanwhile are timeouts of
// calls that began earlier.
func (c FieldCall) countsEarlierTimeouts() bool {
	timeout := nearTimeout * c.Field.Webhook.Timeout.Seconds()
	return c.Increase != nil && c.Increase.Answered > 0 && c.Increase.Failed() > 0 &&
		c.Period.Seconds() < timeout && c.Increase.Seconds >= float64(c.Increase.Failed())*timeout
}

// failsOnGuess reports whether a conversion has failed only on an object whose values we made up.
func (c FieldCall) failsOnGuess() bool {
	return c.Failure.Kind == probe.ConversionFailure && c.FailedRequest != nil && c.FailedRequest.Guessed &&
		c.Failure.Outcome() == probe.Answered && !isNotFound(c.Failure) && c.Unconvertible.Name == ""
}

// wasAnswered reports whether the handler is known to have allowed or denied a request. Only the counters can show that a
// fail-open call has passed, or that a new configuration is in force.
func (c FieldCall) wasAnswered() bool {
	switch {
	case c.Field.Webhook.Conversion != nil:
		return c.Passed || c.Converted
	case c.Error.Kind == probe.Denial && c.Error.Name == c.Field.Entry():
		return true
	case c.Increase != nil:
		return c.Request != nil && c.Increase.Answered > 0
	}
	return c.Passed && c.Certain && !c.Field.FailsOpen
}

// whyNotCalled explains why the handler was not called. It returns nil if the user asked for no real calls.
func (c FieldCall) whyNotCalled() *finding.Finding {
	switch {
	case c.Request == nil:
		return c.Obstacle
	case c.Blocker != "":
		return finding.New(finding.RequestStopped, c.Blocker).WithEffect(finding.OutOfReach)
	case !c.Passed:
		return finding.New(finding.RequestRejected).WithDetail(c.Error.Text)
	case c.Increase != nil && c.Increase.ConditionErrors > 0:
		return finding.New(finding.CallNotCounted).WithEvidence("A matchCondition could not be evaluated, which may have skipped the webhook")
	}
	return finding.New(finding.CallNotCounted)
}

// failure returns the finding that a call's error shows by itself. If no server has answered, package cause looks for the
// cause.
func (t Target) failure(c FieldCall) (found *finding.Finding) {
	switch e, path := c.Failure, c.Field.Webhook.Path; {
	case e.Kind == probe.PatchFailure:
		found = finding.New(finding.PatchFailed)
	case e.Kind == probe.ConditionFailure:
		found = finding.New(finding.MatchConditionFailed)
	case e.Outcome() != probe.Answered:
		found = finding.New(finding.CallsFailing)
	case isNotFound(e):
		found = finding.New(finding.PathNotServed, path)
	case c.Unconvertible.Name != "":
		stored := strings.Replace(t.Key.Name, ".", "."+c.Field.Webhook.Conversion.Storage+".", 1)
		get := finding.Kubectl("get", stored, c.Unconvertible.Name, "-o", "yaml")
		if c.Unconvertible.Namespace != "" {
			get = append(get, "-n", c.Unconvertible.Namespace)
		}
		found = finding.New(finding.ObjectUnconvertible, target.DisplayName(c.Unconvertible)).WithCommands(get)
	case e.Kind == probe.ConversionFailure:
		found = finding.New(finding.ConversionFailed)
	default:
		found = finding.New(finding.ReplyRejected, path)
	}
	return found.WithDetail(c.Failure.Text)
}

// isNotFound reports whether an error has client-go's message for the status 404 or 405.
func isNotFound(e probe.CallError) bool {
	return strings.Contains(e.Text, "the server could not find the requested resource") ||
		strings.Contains(e.Text, "the server does not allow this method")
}

// countedFailure returns the finding for failures that only the counters show: calls that fail open, and other clients'
// calls.
func countedFailure(f target.Field, rise probe.Count, isSlow bool) (probe.Outcome, *finding.Finding) {
	switch {
	case rise.NotFound > 0:
		return probe.Answered, finding.New(finding.PathNotServed, f.Webhook.Path).WithEvidence(countedEvidence)
	case rise.ErrorReplies > 0:
		return probe.Answered, finding.New(finding.ReplyRejected, f.Webhook.Path).WithEvidence(countedEvidence)
	case rise.Answered > 0:
		return probe.Unrecognized, finding.New(finding.CallsFailing).WithEvidence(countedEvidence, "Other calls have passed")
	case isSlow:
		return probe.Silent, finding.New(finding.CallsFailing).WithEvidence(countedEvidence)
	}
	return probe.NotTried, finding.New(finding.CallsFailing).WithEvidence(countedEvidence)
}

// TimeoutFix returns the fix for a webhook that takes too long.
func (t Target) TimeoutFix(w *target.Webhook) finding.Fix {
	patch, timeout := w.TimeoutPatch()
	if patch == "" {
		return finding.NewFix("Make the handler faster, since no timeout can be longer")
	}
	return finding.NewFix("If the handler is slow, make it faster, or raise the webhook's timeout",
		t.AsObject().Kubectl("patch", "-p", patch)).
		WithDeployerAdvice(t.Deployer, "target", fmt.Sprintf("set timeoutSeconds to %d", int(timeout.Seconds())))
}
