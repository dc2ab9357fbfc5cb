package resolve

import (
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/finding"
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
				finding.New(finding.InvalidRetention, "%s on %s is %s, and counts as until-expiry", RetainAnnotation, object, text.Quote(value)).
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

func (r *Resolver) checksServers(t *target.Target) bool {
	return r.verifying && t.Kind.IsBuiltin() && !r.excluded.Has(t.Kind, t.Key.Name)
}

// unusedUnsupported returns the warning for a target that asks for until-unused in vain, or nil.
func (r *Resolver) unusedUnsupported(t *target.Target) *finding.Finding {
	unsupported := func(because, fix string) *finding.Finding {
		return finding.New(finding.RetentionUnsupported, "The retention until-unused counts as until-expiry, because %s", because).
			WithFix("%s", fix)
	}
	switch {
	case !t.Kind.IsBuiltin():
		return unsupported("the servers of a declared kind are not known", "Set a duration on the target instead")
	case !r.verifying:
		return unsupported("the injector does not check servers", "Run it with --verify-interval, or set a duration instead")
	case !r.checksServers(t):
		return unsupported("--exclude leaves the target's servers unchecked", "Set a duration on the target instead")
	}
	for _, f := range t.Fields {
		if f.Server.URLHost != "" && !f.Server.IsLoopbackAddress() {
			return verify.HiddenServers("the URL's host " + f.Server.URLHost).In(target.Entries([]target.Field{f}))
		}
	}
	return nil
}

// RetentionWarnings checks a target's own annotation, for a caller that cannot read its source.
func RetentionWarnings(t *target.Target) []*finding.Finding {
	return Result{}.withRetention(t.Annotations, bundle.Retention{}).Warnings
}
