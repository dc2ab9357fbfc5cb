package reconcile

import (
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/finding"
)

// reportAfter is how long a failure that should pass by itself may last before it is reported on the target.
const reportAfter = 10 * time.Second

// retryState tracks consecutive failures that are worth retrying soon. The zero value has seen no failure.
type retryState struct {
	since   time.Time
	backoff wait.Backoff
	// problem is the first failure after reportAfter. A later failure with the same reason does not replace it, since only
	// the wording differs.
	problem *finding.Finding
}

// failed records a failure, and says when to retry. The result has no finding until the failures have lasted for
// reportAfter.
func (r *retryState) failed(problem *finding.Finding, now time.Time) attemptResult {
	if r.since.IsZero() {
		r.since, r.backoff = now, kube.Backoff()
	}
	if now.Sub(r.since) >= reportAfter && (r.problem == nil || r.problem.Reason != problem.Reason) {
		r.problem = problem
	}
	return attemptResult{problem: r.problem, retry: now.Add(r.backoff.Step()), transient: true}
}
