package reconcile

import (
	"context"
	"crypto/sha256"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/target"
)

// rejectionRetry is the pause after a write that the API server will keep rejecting until someone acts.
const rejectionRetry = 30 * time.Second

// rejectedWrite remembers a write that the API server rejected. The write is not repeated until its time of retry, or until
// the source or the target changes.
type rejectedWrite struct {
	attemptResult
	digest [sha256.Size]byte
	target *target.Target
}

func newRejectedWrite(d Decision, problem *finding.Finding, now time.Time) *rejectedWrite {
	r := &rejectedWrite{attemptResult: attemptResult{problem: problem, retry: now.Add(rejectionRetry)}, digest: d.inputs().digest,
		target: d.Target}
	if problem.Reason == finding.BundleTooLarge {
		r.refused, r.retry = true, d.Plan.Until // A retry can succeed only once a retired certificate is removed.
	}
	return r
}

// blocks reports whether a decision's write has to wait, because the API server rejected the same write. r may be nil.
func (r *rejectedWrite) blocks(d Decision) (attemptResult, bool) {
	if r == nil || !r.retry.IsZero() && !d.Now.Before(r.retry) || r.digest != d.inputs().digest {
		return attemptResult{}, false
	}
	// A change to any part of a target can end a rejection for size. Only a change to the spec can end another rejection.
	if r.target.Generation != d.Target.Generation || r.refused && r.target.ResourceVersion != d.Target.ResourceVersion {
		return attemptResult{}, false
	}
	return r.attemptResult, true
}

// patchResult is how one patch ended.
type patchResult struct {
	// result is empty if nothing was sent, because this replica does not lead.
	result writeResult
	// problem explains any result but success.
	problem *finding.Finding
	// denial tracks the target's consecutive 403s, including this answer. inGracePeriod is true until they have lasted for
	// kube.ForbiddenGrace.
	denial        kube.Denial
	inGracePeriod bool
	// generation is the target's generation after a successful patch. encoded holds the bundles that were sent.
	generation int64
	encoded    []*[]byte
}

// send patches the target with a decision's change, and removes the managedFields entries at the indexes in disown. denial
// comes from the result of the previous patch.
func (w *writer) send(ctx context.Context, gate *LeaderGate, d Decision, why writePurpose, disown []int, denial kube.Denial) patchResult {
	patch := plan.NewPatch(d.Target, d.Plan.Change, disown)
	var reply metav1.Object
	err := gate.Do(ctx, func(ctx context.Context) (err error) {
		reply, err = w.Client().Patch(ctx, d.Target.Key, patch.Body)
		return err
	})
	if errors.Is(err, errInterrupted) {
		klog.FromContext(ctx).Info("Leadership ended during a write, which may have been made" + describeChange(d.Plan.Change))
	}
	sent := patchResult{denial: denial}
	if errors.Is(err, errNotLeading) {
		return sent // Whoever leads next queues every target.
	}
	sent.inGracePeriod = sent.denial.InGracePeriod(err, w.Clock.Now())
	sent.result, sent.problem = classifyPatchResult(d, reply, err, sent.inGracePeriod)
	w.Metrics.writes.WithLabelValues(d.Target.Kind.Name(), string(why), string(sent.result)).Inc()
	switch sent.result {
	case resultSuccess:
		sent.generation, sent.encoded = reply.GetGeneration(), patch.Values
	case resultConflict, resultError:
		klog.FromContext(ctx).V(2).Info("Retrying", "err", err)
	case resultRejected:
	}
	return sent
}

// classifyPatchResult explains the answer to a patch. inGracePeriod marks a 403 that a starting API server may have given.
func classifyPatchResult(d Decision, reply metav1.Object, err error, inGracePeriod bool) (writeResult, *finding.Finding) {
	switch {
	case err == nil && tookEffect(d, reply):
		return resultSuccess, nil
	case err == nil:
		return resultRejected, finding.New(finding.WriteDiscarded)
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
		return resultConflict, writeFailure(err)
	}
	if problem := rejection(err, d); problem != nil && !inGracePeriod {
		return resultRejected, problem
	}
	return resultError, writeFailure(err)
}

// tookEffect reports whether the API server stored the patch. A schema may prune the field, or a webhook may reset it. The
// resource version then stays the same, or for a CRD the generation does.
func tookEffect(d Decision, reply metav1.Object) bool {
	if d.Target.Kind.IsMetadataOnly() && len(d.Plan.Edits) > 0 {
		return reply.GetGeneration() != d.Target.Generation
	}
	return reply.GetResourceVersion() != d.Target.ResourceVersion
}
