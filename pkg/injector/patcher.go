package injector

import (
	"context"
	"crypto/sha256"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/cainjector/cainjector/internal/kube"
	"github.com/cainjector/cainjector/internal/plan"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/sources"
)

// rejectionRetry is the pause after a write that the API server will reject again unless somebody acts.
const rejectionRetry = 30 * time.Second

// rejectedWrite keeps a rejected write from being repeated until its retry, if it has one, unless the source or the target changes.
type rejectedWrite struct {
	setback
	digest [sha256.Size]byte
	target *target.Target
}

func newRejectedWrite(d decision, problem *sources.Refusal, now time.Time) *rejectedWrite {
	r := &rejectedWrite{setback: setback{problem: problem, retry: now.Add(rejectionRetry)}, digest: d.inputs().digest, target: d.target}
	if problem.Reason == ReasonBundleTooLarge {
		r.refused, r.retry = true, d.plan.Until // Time helps only when a certificate leaves.
	}
	return r
}

// standsFor reports whether a decision's write has to wait, because the same was rejected. r may be nil.
func (r *rejectedWrite) standsFor(d decision) (setback, bool) {
	if r == nil || !r.retry.IsZero() && !d.now.Before(r.retry) || r.digest != d.inputs().digest {
		return setback{}, false
	}
	// Any part of a target counts towards its size. Other rejections are about its spec.
	if r.target.Generation != d.target.Generation || r.refused && r.target.ResourceVersion != d.target.ResourceVersion {
		return setback{}, false
	}
	return r.setback, true
}

// patcher sends patches, and says what their failures call for.
type patcher struct {
	client  func() targetClient
	gate    *leaderGate
	metrics *writeMetrics
	clock   clock.PassiveClock
}

// send makes a decision's change and removes the managedFields entries at disown. It reports whether that took effect.
func (p *patcher) send(ctx context.Context, state *targetState, d decision, why purpose, disown []int) (setback, bool) {
	t := d.target
	patch := plan.NewPatch(t, d.plan.Change, disown)
	var reply metav1.Object
	err := p.gate.do(ctx, func(ctx context.Context) (err error) {
		reply, err = p.client().patch(ctx, t.Key, patch.Body)
		return err
	})
	if errors.Is(err, errInterrupted) {
		klog.FromContext(ctx).Info("Leadership ended during a write, which may have been made" + describeChange(d.plan.Change))
	}
	if errors.Is(err, errNotLeading) {
		return setback{}, false // Whoever leads next queues every target.
	}

	now := p.clock.Now()
	doubtful := state.denial.Doubt(err, now)
	result, problem := classifyPatchResult(d, reply, err, doubtful)
	p.metrics.writes.WithLabelValues(t.Kind.Name(), string(why), string(result)).Inc()
	switch result {
	case resultConflict, resultError:
		klog.FromContext(ctx).V(2).Info("Retrying", "err", err)
		failure := state.retry.failed(problem, now)
		failure.conflict = result == resultConflict
		if doubtful {
			failure.retry = now.Add(kube.ForbiddenGrace)
		}
		if failure.problem == nil && state.rejected != nil {
			failure.problem = state.rejected.problem // A passing failure does not show that the rejection is over.
		}
		return failure, false
	case resultRejected:
		state.rejected = newRejectedWrite(d, problem, now)
		return state.rejected.setback, false
	case resultSuccess:
	}

	state.patched, state.rejected = versionOf(t), nil
	if why == purposeBundle {
		state.encoded = patch.Values
	}
	state.ownership.cleared = state.ownership.cleared || len(t.Managers.Applied) > 0
	if t.Kind.IsMetadataOnly() {
		state.revision = &revision{generation: reply.GetGeneration(), content: d.plan.Result}
	}
	return setback{}, true
}

// classifyPatchResult explains the answer to a patch. doubtful marks a 403 that a starting API server may have given.
func classifyPatchResult(d decision, reply metav1.Object, err error, doubtful bool) (writeResult, *sources.Refusal) {
	switch {
	case err == nil && tookEffect(d, reply):
		return resultSuccess, nil
	case err == nil:
		return resultRejected, ineffective()
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
		return resultConflict, writeFailure(err)
	}
	if problem := rejection(err, d); problem != nil && !doubtful {
		return resultRejected, problem
	}
	return resultError, writeFailure(err)
}

// tookEffect notices a field that the schema prunes or a webhook resets: nothing is stored, or the spec stays the same.
func tookEffect(d decision, reply metav1.Object) bool {
	if d.target.Kind.IsMetadataOnly() && len(d.plan.Edits) > 0 {
		return reply.GetGeneration() != d.target.Generation
	}
	return reply.GetResourceVersion() != d.target.ResourceVersion
}
