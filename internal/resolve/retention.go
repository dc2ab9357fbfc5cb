package resolve

import (
	"github.com/cainjector/cainjector/internal/reason"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// The origins of a retention, besides the object that holds the CA.
const (
	fromFlag   = "--retain"
	fromTarget = "the target"
)

// withRetention returns the result with the shorter of the retentions that the target and its CA's holder set, or else fallback.
func (r Result) withRetention(annotations map[string]string, fallback bundle.Retention) Result {
	r.Policy.Retention, r.RetentionFrom = fallback, fromFlag
	consider := func(annotations map[string]string, object string) {
		value, ok := annotations[RetainAnnotation]
		if !ok {
			return
		}
		// Someone meant to override the fallback, perhaps with more. So a bad value counts as the longest.
		retention, err := bundle.ParseRetention(value)
		if err != nil {
			r.Warnings = append(r.Warnings,
				reason.Findingf(reason.InvalidRetention, "%s on %s is %s, and counts as until-expiry", RetainAnnotation, object, text.Quote(value)).
					WithFix("Write until-expiry, until-unused, or a duration such as 0s, 90m or 48h"))
		}
		if r.RetentionFrom == fromFlag || r.Policy.Retention.Shorter(retention) != r.Policy.Retention {
			r.Policy.Retention, r.RetentionFrom = retention, object
		}
	}

	consider(annotations, fromTarget)
	if holder := r.CA.Holder; holder != nil {
		consider(holder.Annotations, holder.Ref.String())
	}
	return r
}

// retentionUnsupported is the warning for a target that asks for until-unused in vain.
func retentionUnsupported(t *target.Target) *reason.Finding {
	const cause = "The retention until-unused counts as until-expiry, because %s"
	if !t.Kind.IsBuiltin() {
		return reason.Findingf(reason.RetentionUnsupported, cause, "the servers of a declared kind are not known").
			WithFix("Set a duration on the target instead")
	}
	return reason.Findingf(reason.RetentionUnsupported, cause, "the injector does not check servers").
		WithFix("Run it with --verify-interval, or set a duration instead")
}

// RetentionWarnings checks a target's own annotation, for a caller that cannot read its source.
func RetentionWarnings(t *target.Target) []*reason.Finding {
	return Result{}.withRetention(t.Annotations, bundle.Retention{}).Warnings
}
