package target

import (
	"path"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/text"
)

// Acceptances lists the findings that the user has accepted with --accept. They do not affect the exit status.
type Acceptances []acceptance

// acceptance is one item of --accept. cause is a reason or a cause. kind and name are patterns, as path.Match reads them.
type acceptance struct {
	cause      finding.Cause
	kind, name string
}

// ParseAcceptances reads items of the form REASON or REASON:KIND/NAME.
func ParseAcceptances(items []string) (parsed Acceptances, _ error) {
	var errs []error
	for _, item := range items {
		a, err := parseAcceptance(strings.TrimSpace(item))
		parsed, errs = append(parsed, a), append(errs, err)
	}
	return parsed, utilerrors.NewAggregate(errs)
}

func parseAcceptance(item string) (acceptance, error) {
	reason, object, forOne := strings.Cut(item, ":")
	if !forOne {
		object = "*/*"
	}
	kind, name, _ := strings.Cut(object, "/")
	if _, err := path.Match(object, ""); err != nil || kind == "" || name == "" || strings.ContainsAny(reason, "/=") {
		return acceptance{}, errors.Errorf("%s is neither REASON nor REASON:KIND/NAME, as in BundleEmpty:vwc/policy", text.Quote(item))
	}
	var near []string
	_, known := finding.All()
	for cause := range known {
		if strings.EqualFold(string(cause), reason) {
			return acceptance{cause: cause, kind: strings.ToLower(kind), name: name}, nil
		}
		if finding.IsTypo(reason, string(cause)) {
			near = append(near, string(cause))
		}
	}
	if len(near) > 0 {
		return acceptance{}, errors.Errorf("%s is not the reason of any finding; did you mean %s?", text.Quote(reason), slices.Min(near))
	}
	return acceptance{}, errors.Errorf("%s is not the reason of any finding; status prints each reason in parentheses", text.Quote(reason))
}

// Has reports whether a finding on an object is accepted. It takes the object's kind as the command prints it.
func (all Acceptances) Has(f *finding.Finding, kind string, key types.NamespacedName) bool {
	return slices.ContainsFunc(all, func(a acceptance) bool {
		return (a.cause == finding.Cause(f.Reason) || a.cause == f.Cause) && a.coversKind(strings.ToLower(kind)) &&
			(matches(a.name, key.Name) || matches(a.name, DisplayName(key)))
	})
}

func (a acceptance) coversKind(name string) bool {
	return matches(a.kind, name) ||
		slices.ContainsFunc(BuiltinKinds(), func(kind *Kind) bool { return kind.name == name && kind.HasName(a.kind) })
}

// matches is path.Match, for which a malformed pattern matches nothing.
func matches(pattern, name string) bool {
	matched, _ := path.Match(pattern, name)
	return matched
}
