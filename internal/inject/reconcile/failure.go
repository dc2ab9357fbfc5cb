package reconcile

import (
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/text"
)

// maxErrorLength bounds what is repeated of the API server's messages, which can quote whole bundles.
const maxErrorLength = 400

func readFailure(err error) *finding.Finding {
	return finding.New(finding.SourceUnavailable, "A read keeps failing: %s", text.Clip(err.Error(), maxErrorLength)).
		WithFix("Check the API server; the injector keeps trying")
}

func writeFailure(err error) *finding.Finding {
	return finding.New(finding.WriteFailed, "Writing the target keeps failing: %s", text.Clip(err.Error(), maxErrorLength)).
		WithFix("Check the API server and the admission webhooks for this kind; the injector keeps trying")
}

// rejection explains an error that the same write would meet again, and returns nil for any other.
func rejection(err error, d Decision) *finding.Finding {
	rejected := func(fix string) *finding.Finding {
		return finding.New(finding.WriteRejected, "The API server rejected the write: %s", text.Clip(err.Error(), maxErrorLength)).
			WithFix("%s", fix)
	}
	switch {
	case isTooLarge(err):
		size := plan.Size(d.Target, d.Plan.Change)
		return plan.TooLarge(d.Target, d.Plan.Change, fmt.Sprintf("The API server rejected a write of %s as too large (%s)",
			text.Bytes(size), text.Clip(err.Error(), maxErrorLength)), size-plan.DefaultEtcdLimit)
	case apierrors.IsForbidden(err):
		return rejected("Grant the injector patch on the target, or exempt it from the policy that denies it")
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsMethodNotSupported(err):
		return rejected("Correct the target, or exempt the injector from the policy that denies it")
	}
	return nil
}

// isTooLarge also knows a field's own limit, and etcd's two, which the API server passes on as a 500.
func isTooLarge(err error) bool {
	return apierrors.IsRequestEntityTooLargeError(err) || apierrors.HasStatusCause(err, metav1.CauseTypeTooLong) ||
		apierrors.IsInternalError(err) &&
			(strings.Contains(err.Error(), "ResourceExhausted") || strings.Contains(err.Error(), "request is too large"))
}

func ineffective() *finding.Finding {
	return finding.New(finding.WriteRejected, "The API server accepted the write and discarded it").
		WithFix("Check that the field is in the kind's schema, and that no mutating webhook resets it")
}
