package resolve

import (
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// RetentionOrigin is where a retention was set. The zero value is nowhere.
type RetentionOrigin struct {
	Flag, Target bool
	// Holder is the object that holds the CA, if the retention was set there.
	Holder *sources.Ref
}

// String names the origin for a sentence.
func (o RetentionOrigin) String() string {
	switch {
	case o.Flag:
		return "--retain"
	case o.Target:
		return "the target"
	case o.Holder != nil:
		return o.Holder.String()
	}
	return ""
}

// withRetention returns the result with the shorter of the retentions that the target and its CA's holder set, or else fallback.
func (r Result) withRetention(annotations map[string]string, fallback bundle.Retention) Result {
	r.Policy.Retention, r.RetentionFrom = fallback, RetentionOrigin{Flag: true}
	consider := func(annotations map[string]string, object RetentionOrigin) {
		value, ok := annotations[RetainAnnotation]
		if !ok {
			return
		}
		// Someone meant to override the fallback, perhaps with more. So a bad value counts as the longest.
		retention, err := bundle.ParseRetention(value)
		if err != nil {
			r.Warnings = append(r.Warnings, finding.New(finding.InvalidRetention, object, text.Quote(value)))
		}
		if r.RetentionFrom.Flag || r.Policy.Retention.Shorter(retention) != r.Policy.Retention {
			r.Policy.Retention, r.RetentionFrom = retention, object
		}
	}

	consider(annotations, RetentionOrigin{Target: true})
	if holder := r.CA.Holder; holder != nil {
		consider(holder.Annotations, RetentionOrigin{Holder: &holder.Ref})
	}
	return r
}

func (r *Resolver) checksServers(t *target.Target) bool {
	return r.config.Verifying && t.Kind.IsBuiltin() && !r.config.Excluded.Has(t.Kind, t.Key.Name)
}

// unusedUnsupported returns the warning for a target that asks for until-unused in vain, or nil.
func (r *Resolver) unusedUnsupported(t *target.Target) *finding.Finding {
	switch {
	case !t.Kind.IsBuiltin():
		return finding.New(finding.RetentionOfDeclaredKind)
	case !r.config.Verifying:
		return finding.New(finding.RetentionUnsupported)
	case !r.checksServers(t):
		return finding.New(finding.RetentionOfExcluded)
	}
	for _, f := range t.Fields {
		if f.Server.URLHost != "" && !f.Server.IsLoopbackAddress() {
			return finding.New(finding.HiddenServers, "the URL's host "+f.Server.URLHost).In(target.Entries([]target.Field{f}))
		}
	}
	return nil
}

// RetentionWarnings checks a target's own annotation, for a caller that cannot read its source.
func RetentionWarnings(t *target.Target) []*finding.Finding {
	return Result{}.withRetention(t.Annotations, bundle.Retention{}).Warnings
}
