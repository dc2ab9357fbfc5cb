package resolve

import (
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// RetentionOrigin says where a retention was set. The zero value means that no retention was resolved.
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

// withEditHint gives a finding the hint that edits the object on which the retention was set.
func (o RetentionOrigin) withEditHint(f *finding.Finding) *finding.Finding {
	if o.Holder == nil {
		return f.WithAction(finding.EditTarget)
	}
	return f.WithEditHint(finding.SourceObject(*o.Holder))
}

// withRetention sets the policy's retention from the annotations of the target and of the object that holds its CA. The
// shorter retention wins. Without either annotation, it uses fallback.
func (r Resolution) withRetention(annotations map[string]string, fallback bundle.Retention) Resolution {
	r.Policy.Retention, r.RetentionFrom = fallback, RetentionOrigin{Flag: true}
	consider := func(annotations map[string]string, object RetentionOrigin) {
		value, ok := annotations[RetainAnnotation]
		if !ok {
			return
		}
		// A malformed value counts as until-expiry, the longest retention. Its author meant to override the fallback,
		// perhaps with a longer retention.
		retention, err := bundle.ParseRetention(value)
		if err != nil {
			r.Warnings = append(r.Warnings, object.withEditHint(finding.New(finding.InvalidRetention, object, text.Quote(value))))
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

// unusedUnsupported returns a warning if until-unused cannot work for a target, or nil.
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
			return finding.New(finding.HiddenServers, "the URL's host "+f.Server.URLHost).ForWebhooks(target.Entries([]target.Field{f}))
		}
	}
	return nil
}

// RetentionWarnings checks a target's own RetainAnnotation, for a caller that cannot read the target's source.
func RetentionWarnings(t *target.Target) []*finding.Finding {
	return Resolution{}.withRetention(t.Annotations, bundle.Retention{}).Warnings
}
