package resolve

import (
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// retentionFor returns the shorter of the retentions that a target and its CA's holder set, or else fallback.
func retentionFor(annotations map[string]string, holder *sources.Object, fallback bundle.Retention) (bundle.Retention, []*sources.Refusal) {
	var (
		shortest bundle.Retention
		set      bool
		warnings []*sources.Refusal
	)
	consider := func(annotations map[string]string, object string) {
		value, ok := annotations[RetainAnnotation]
		if !ok {
			return
		}
		// Someone meant to override the fallback, perhaps with more. So a bad value counts as the longest.
		retention, err := bundle.ParseRetention(value)
		if err != nil {
			warnings = append(warnings, sources.Refuse(ReasonInvalidRetention, "%s on %s is %s, and counts as until-expiry", RetainAnnotation, object, text.Quote(value)).
				WithFix("Write until-expiry, until-unused, or a duration such as 0s, 90m or 48h"))
		}
		shortest, set = shortest.Shorter(retention), true
	}

	consider(annotations, "the target")
	if holder != nil {
		consider(holder.Annotations, holder.Ref.String())
	}
	if !set {
		return fallback, nil
	}
	return shortest, warnings
}

func setsRetention(annotations map[string]string, holder *sources.Object) bool {
	return annotations[RetainAnnotation] != "" || holder != nil && holder.Annotations[RetainAnnotation] != ""
}

// cannotVerify returns the warning for a target that asks for until-unused in vain, or nil if its servers are checked.
func (r *Resolver) cannotVerify(t *target.Target) *sources.Refusal {
	const cause = "The retention until-unused counts as until-expiry, because %s"
	switch {
	case !t.Kind.IsBuiltin():
		return sources.Refuse(ReasonRetentionUnsupported, cause, "the servers of a declared kind are not known").WithFix("Set a duration on the target instead")
	case !r.verifying:
		return sources.Refuse(ReasonRetentionUnsupported, cause, "the injector does not check servers").WithFix("Run it with --verify-interval, or set a duration instead")
	}
	return nil
}

// RetentionWarnings checks a target's own annotation, for a caller that cannot read its source.
func RetentionWarnings(t *target.Target) []*sources.Refusal {
	_, warnings := retentionFor(t.Annotations, nil, bundle.Retention{})
	return warnings
}
