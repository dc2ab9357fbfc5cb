package reconcile

import (
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/finding"
)

// reportAfter is how long a failure that should pass by itself may last before it is reported on the target.
const reportAfter = 10 * time.Second

// retryState follows a run of failures that are worth retrying soon. The zero value has seen none.
type retryState struct {
	since   time.Time
	backoff wait.Backoff
	// problem is the first failure after reportAfter. Later ones of its reason differ only in their wording.
	problem *finding.Finding
}

// failed takes note of a failure, and says when to retry. The result has no finding until the failures have lasted.
func (r *retryState) failed(problem *finding.Finding, now time.Time) attemptResult {
	if r.since.IsZero() {
		r.since, r.backoff = now, kube.Backoff()
	}
	if now.Sub(r.since) >= reportAfter && (r.problem == nil || r.problem.Reason != problem.Reason) {
		r.problem = problem
	}
	return attemptResult{problem: r.problem, retry: now.Add(r.backoff.Step()), transient: true}
}
