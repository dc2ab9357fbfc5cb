package verify

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
)

const (
	// recentFailure is for how long an Event on a failed call speaks of the present.
	recentFailure = 2 * time.Minute
	// Failures that cannot be dated matter from this number, and this share of all calls.
	manyFailures, largeShare = 3, 0.2
	// nearTimeout is the share of a timeout from which a call is close to it, and slowShare the share of calls that makes a webhook so.
	nearTimeout, slowShare = 0.8, 0.1
)

// Calls is the API server's own evidence on its calls through one field.
type Calls struct {
	// Before and After are one API server's counts, some time apart.
	Before, After probe.Count
	// Failed is zero unless an Event quotes a failure.
	Failed probe.FailedCall
	// Changed is when the target or its Pods last changed, which may have ended an earlier failure.
	Changed time.Time
	// Shared is true if another configuration has an entry of the same name, so that the evidence may be about that.
	Shared bool
	// UsesProxy is true if the API server was seen to have an HTTPS_PROXY.
	UsesProxy bool
}

// Pass reports whether the counts show real calls, and that they pass.
func (c Calls) Pass() bool {
	return c.After.Total > c.After.Failed && !c.manyFailed() && c.After.Failed == c.Before.Failed
}

func (c Calls) manyFailed() bool {
	failed := c.After.Failed
	return failed > 0 && failed == c.After.Total || failed >= manyFailures && float64(failed) >= largeShare*float64(c.After.Total)
}

// slowCalls counts those that took longer than a bound of the histogram which is close to a timeout, or beyond it. If calls
// fail, the last bound below the timeout counts as close, since a call that is cut off passes no other.
func (c Calls) slowCalls(timeout time.Duration) (slow int64, bound float64) {
	for _, next := range slices.Sorted(maps.Keys(c.After.Within)) {
		if next >= timeout.Seconds() && c.manyFailed() {
			break
		}
		if bound = next; bound >= nearTimeout*timeout.Seconds() {
			break
		}
	}
	if bound == 0 {
		return 0, 0
	}
	return c.After.Within[math.Inf(1)] - c.After.Within[bound], bound
}

// JudgeCalls returns what the evidence says of a field whose servers passed our own checks, or nil.
func (t Target) JudgeCalls(f target.Field, c Calls, now time.Time) *finding.Finding {
	counted := fmt.Sprintf("One API server has counted %d failed of %s since it started",
		c.After.Failed, text.Count(int(c.After.Total), "call"))
	if f.Entry() == "" {
		counted = "One API server has counted " + text.Count(int(c.After.Failed), "failed conversion") + " since it started"
	}
	rose := c.After.Failed - c.Before.Failed
	quoted := now.Sub(c.Failed.Time) < recentFailure && c.Failed.Time.After(c.Changed) && !c.Failed.Checkable
	slow, bound := c.slowCalls(f.Webhook.Timeout)
	isSlow := slow > 0 && float64(slow) >= slowShare*float64(c.After.Total)
	slowness := fmt.Sprintf("%d of them took over %g s, and its timeout is %s", slow, bound, f.Webhook.Timeout)

	var problem *finding.Finding
	switch {
	case (rose > 0 || quoted) && !c.Shared:
		problem = finding.New(finding.CallsFailing)
		if rose > 0 {
			problem = problem.WithEvidence(fmt.Sprintf("%s, %d of them while this ran", counted, rose))
		}
		if quoted {
			problem = problem.WithDetail(c.Failed.Error).
				WithEvidence(fmt.Sprintf("An Event of %s said so %s ago", c.Failed.Object, duration.HumanDuration(max(0, now.Sub(c.Failed.Time)))))
		}
	case c.After.Failed > 0 && c.After.Failed == c.After.Total:
		problem = finding.New(finding.AllCallsFailed).WithEvidence(counted)
	case c.manyFailed() || rose > 0:
		problem = finding.New(finding.ManyCallsFailed).WithEvidence(counted)
	case isSlow:
		return t.about([]target.Field{f}, finding.New(finding.CloseToTimeout).WithEvidence(counted, slowness).FixedBy(t.timeoutFix(f.Webhook)))
	default:
		return nil
	}

	switch {
	case c.UsesProxy || quoted && c.Failed.Outcome == probe.ProxyFailed:
		problem = problem.WithEvidence("The API server has an HTTPS_PROXY").WithFix("Add .svc to the API server's NO_PROXY")
	case isSlow: // A slow handler and lost packets look the same from here.
		problem = problem.WithEvidence(slowness).FixedBy(problem.Fix.Then(t.timeoutFix(f.Webhook)))
	}
	return t.about([]target.Field{f}, problem)
}

// timeoutFix is for a webhook that takes too long.
func (t Target) timeoutFix(w *target.Webhook) finding.Fix {
	patch, timeout := w.TimeoutPatch()
	if patch == "" {
		return finding.NewFix("Make the handler faster, since no timeout can be longer")
	}
	return finding.NewFix("If the handler is slow, make it faster, or give it longer",
		finding.Kubectl("patch", t.Kind.Name(), t.Key.Name, "-p", patch)).
		AlsoIn(t.Deployer, "target", fmt.Sprintf("set timeoutSeconds to %d", int(timeout.Seconds())))
}

// JudgeConversion returns nil unless a real conversion has failed.
func (t Target) JudgeConversion(c probe.Conversion) *finding.Finding {
	if c.Version == "" {
		return nil
	}
	problem := finding.New(finding.ConversionFailed, c.Version)
	if c.Object.Name != "" {
		stored := strings.Replace(t.Key.Name, ".", "."+t.Fields[0].Webhook.Conversion.Storage+".", 1)
		get := finding.Kubectl("get", stored, c.Object.Name, "-o", "yaml")
		if c.Object.Namespace != "" {
			get = append(get, "-n", c.Object.Namespace)
		}
		problem = problem.Because(finding.New(finding.ObjectUnconvertible, target.DisplayName(c.Object), c.Version).WithCommands(get))
	}
	return t.about(t.Fields, problem.WithDetail(c.Error))
}
