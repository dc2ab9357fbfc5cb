package injector

import (
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/cainjector/cainjector/internal/plan"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/sources"
)

// maxErrorLength bounds what is repeated of the API server's messages, which can quote whole bundles.
const maxErrorLength = 400

func readFailure(err error) *sources.Refusal {
	return sources.Refuse(sources.ReasonUnavailable, "A read keeps failing: %s", text.Clip(err.Error(), maxErrorLength)).
		WithFix("Check the API server; the injector keeps trying")
}

func writeFailure(err error) *sources.Refusal {
	return sources.Refuse(ReasonWriteFailed, "Writing the target keeps failing: %s", text.Clip(err.Error(), maxErrorLength)).
		WithFix("Check the API server and the admission webhooks for this kind; the injector keeps trying")
}

// rejection explains an error that the same write would meet again, and returns nil for any other.
func rejection(err error, c plan.Change) *sources.Refusal {
	rejected := func(fix string) *sources.Refusal {
		return sources.Refuse(ReasonWriteRejected, "The API server rejected the write: %s", text.Clip(err.Error(), maxErrorLength)).WithFix("%s", fix)
	}
	switch {
	case isTooLarge(err):
		size := 0
		for _, f := range c.Result.Fields {
			size = max(size, len(f.Certificates.PEM()))
		}
		return sources.Refuse(ReasonWriteRejected, "The API server rejected the write as too large: %d bytes of PEM × %s", size, text.Count(len(c.Result.Fields), "CA field")).
			WithFix("Use a source with fewer certificates, shorten the retention, or split the target")
	case apierrors.IsForbidden(err):
		return rejected("Grant the injector patch on the target, or exempt it from the policy that denies it")
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsMethodNotSupported(err):
		return rejected("Correct the target, or exempt the injector from the policy that denies it")
	}
	return nil
}

// isTooLarge also knows etcd's two limits, which the API server passes on as a 500.
func isTooLarge(err error) bool {
	return apierrors.IsRequestEntityTooLargeError(err) || apierrors.IsInternalError(err) &&
		(strings.Contains(err.Error(), "ResourceExhausted") || strings.Contains(err.Error(), "request is too large"))
}

func ineffective() *sources.Refusal {
	return sources.Refuse(ReasonWriteRejected, "The API server accepted the write and discarded it").
		WithFix("Check that the field is in the kind's schema, and that no mutating webhook resets it")
}
