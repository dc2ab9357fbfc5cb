package reconcile

import (
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/text"
)

// maxErrorLength is the most that a finding quotes of an API server's error, which can contain a whole bundle.
const maxErrorLength = 400

func readFailure(err error) *finding.Finding {
	return finding.New(finding.SourceUnavailable, text.Clip(err.Error(), maxErrorLength))
}

func writeFailure(err error) *finding.Finding {
	return finding.New(finding.WriteFailed, text.Clip(err.Error(), maxErrorLength))
}

// rejection returns the finding for an error that a retry of the same write would get again. It returns nil for any other
// error.
func rejection(err error, d Decision) *finding.Finding {
	message := text.Clip(err.Error(), maxErrorLength)
	switch {
	case isTooLarge(err):
		size := plan.Size(d.Target, d.Plan.Change)
		return d.WithHint(plan.TooLarge(d.Target, d.Plan.Change, finding.WriteTooLarge, size, message, size-plan.DefaultEtcdLimit))
	case apierrors.IsForbidden(err):
		return finding.New(finding.WriteRejected, message).
			WithFix("Grant the injector patch on the target, or exempt the injector from the policy that denies the write")
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsMethodNotSupported(err):
		return finding.New(finding.WriteRejected, message)
	}
	return nil
}

// isTooLarge reports whether a write failed for its size. That covers the limit on a request, the limit on a field, and the
// two limits of etcd, which the API server passes on as a 500.
func isTooLarge(err error) bool {
	return apierrors.IsRequestEntityTooLargeError(err) || apierrors.HasStatusCause(err, metav1.CauseTypeTooLong) ||
		apierrors.IsInternalError(err) &&
			(strings.Contains(err.Error(), "ResourceExhausted") || strings.Contains(err.Error(), "request is too large"))
}
