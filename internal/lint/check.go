// Package lint finds mistakes in manifests, for the check command. It reports only what the input proves, since an object
// that is not in the input may be in another chart.
//
// Package manifest reads the files. lint then runs the daemon's own resolve and plan on the objects, with no cluster.
package lint

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/cainjector/cainjector/internal/diagnosis/coldstart"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/lint/manifest"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/sources"
)

// Severity says whether a finding always affects the exit status, or only under --strict.
type Severity string

// The severities of a finding.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
)

// Finding is one mistake. Its JSON form is what `cainjector check -o json` prints.
type Finding struct {
	File      string   `json:"file"`
	Line      int      `json:"line"`
	Severity  Severity `json:"severity"`
	Kind      string   `json:"kind"`
	Namespace string   `json:"namespace,omitempty"`
	Name      string   `json:"name"`
	sources.Refusal
	// Accepted is true if --accept names the finding.
	Accepted bool `json:"-"`
}

// Checker checks the objects of one input.
type Checker struct {
	Kinds []*target.Kind
	// Namespace is the namespace of the objects that name none. If it is empty, such an object matches any namespace.
	Namespace string
	Accepted  target.Acceptances
	Now       time.Time
}

// Needs reports whether Run may need an object, judging only by its apiVersion and kind.
func (c Checker) Needs(o *manifest.Object) bool {
	gvk := o.GroupVersionKind()
	return c.properKind(gvk.GroupKind()) != "" ||
		slices.ContainsFunc(c.Kinds, func(kind *target.Kind) bool {
			// A CRD later in the input may say which of a declared group's kinds is meant.
			return kind.GroupResource().Group == gvk.Group && (!kind.IsBuiltin() || kind.HasName(gvk.Kind))
		})
}

// properKind returns the correct spelling of a kind that the checks use, whatever its case in the input. It returns "" for
// any other kind.
func (c Checker) properKind(given schema.GroupKind) string {
	known := slices.Concat(relatedKinds, workloadKinds)
	for _, kind := range c.Kinds {
		if kind.IsBuiltin() {
			known = append(known, kind.ServedAt().GroupVersionKind().GroupKind())
		}
	}
	for _, kind := range known {
		if kind.Group == given.Group && strings.EqualFold(kind.Kind, given.Kind) {
			return kind.Kind
		}
	}
	return ""
}

// kindOf returns the kind of target that an object is, or nil. plurals has the plural names that the input's CRDs give their
// kinds.
func (c Checker) kindOf(o *manifest.Object, plurals map[schema.GroupKind]string) *target.Kind {
	groupKind := o.GroupVersionKind().GroupKind()
	for _, kind := range c.Kinds {
		if kind.GroupResource().Group == groupKind.Group && kind.HasName(cmp.Or(plurals[groupKind], groupKind.Kind)) &&
			(kind.Selector() == nil || kind.Selector().Matches(labels.Set(textMap(o, "metadata", "labels")))) {
			return kind
		}
	}
	return nil
}

func pluralsOf(objects []*manifest.Object) map[schema.GroupKind]string {
	plurals := map[schema.GroupKind]string{}
	for _, o := range objects {
		if o.GetKind() == "CustomResourceDefinition" {
			names := textMap(o, "spec", "names")
			plurals[schema.GroupKind{Group: textAt(o, "spec", "group"), Kind: names["kind"]}] = names["plural"]
		}
	}
	return plurals
}

// Run returns the findings in the order of the objects. It fills in the objects' missing namespaces.
func (c Checker) Run(ctx context.Context, objects []*manifest.Object) ([]Finding, error) {
	plurals := pluralsOf(objects)
	for _, o := range objects {
		if kind := c.kindOf(o, plurals); kind != nil && kind.IsBuiltin() || slices.Contains(clusterKinds, o.GroupVersionKind().GroupKind()) {
			o.SetNamespace("") // Charts often set a namespace, and the API server ignores it.
		} else if o.GetNamespace() == "" {
			o.SetNamespace(c.Namespace)
		}
	}
	in := newInput(objects)
	resolver := resolve.New(resolve.Config{Sources: sources.Builtin(&rest.Config{}, nil), Verifying: true})

	checks, byTarget := make([]*targetCheck, len(objects)), map[*target.Target]*targetCheck{}
	var blocking []*target.Target
	for i, o := range objects {
		check := &targetCheck{input: in, object: o, now: c.Now, entries: map[finding.ID][]string{}}
		checks[i] = check
		check.checkAnnotationValues()
		if proper := c.properKind(o.GroupVersionKind().GroupKind()); proper != "" && proper != o.GetKind() {
			check.report("/kind", finding.New(finding.ManifestInvalid, text.Quote(o.GetKind()), proper))
		}
		if kind := c.kindOf(o, plurals); kind != nil {
			o.SetAnnotations(textMap(o, "metadata", "annotations"))
			if err := check.run(ctx, resolver, kind); err != nil {
				return nil, errors.Wrapf(err, "%s:%d", o.File, o.Line(""))
			}
		}
		if check.blocking != nil {
			blocking, byTarget[check.blocking] = append(blocking, check.blocking), check
		}
	}
	in.checkCycles(ctx, byTarget, blocking)

	var findings []Finding
	for _, check := range checks {
		findings = append(findings, check.findings(c.Accepted)...)
	}
	return findings, errors.WithStack(ctx.Err())
}

func (c *targetCheck) run(ctx context.Context, resolver *resolve.Resolver, kind *target.Kind) error {
	content := target.ContentOf(kind, c.object.Object)
	t := resolver.Target(kind, &c.object.Unstructured)
	if slices.ContainsFunc(content.Fields, coldstart.MayBlock) &&
		!slices.ContainsFunc(content.Fields, func(f target.Field) bool { return hasVariable(f.Server.Host()) }) {
		c.blocking = &target.Target{Kind: kind, Key: types.NamespacedName{Name: c.object.GetName()}, Managed: t != nil, Content: content}
	}
	if t != nil {
		if err := c.checkAnnotated(ctx, resolver, t.WithContent(content)); err != nil {
			return err
		}
	} else if kind.IsBuiltin() {
		c.checkUnannotated(kind, content)
	}
	if kind.IsBuiltin() {
		c.checkServices(content)
	}
	return nil
}

// checkAnnotationValues finds the values that YAML reads as something other than a string.
func (c *targetCheck) checkAnnotationValues() {
	for _, fields := range [][]string{{"metadata", "annotations"}, {"spec", "secretTemplate", "annotations"}} {
		found, _, _ := unstructured.NestedFieldNoCopy(c.object.Object, fields...)
		annotations, _ := found.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(annotations)) {
			if _, isString := annotations[key].(string); !isString && annotations[key] != nil {
				c.report(target.Pointer(append(fields, key)...), finding.New(finding.AnnotationNotString, text.Quote(key)))
			}
		}
	}
}

func holdsPlainPEM(f target.Field) bool {
	return f.Other != nil && f.Other.Unsupported == target.PlainPEM
}

// openShiftAnnotations have OpenShift's service CA operator fill the bundle.
var openShiftAnnotations = []string{"service.beta.openshift.io/inject-cabundle", "service.alpha.openshift.io/inject-cabundle"}

func (c *targetCheck) checkUnannotated(kind *target.Kind, content target.Content) {
	if slices.ContainsFunc(openShiftAnnotations, func(key string) bool { return c.object.GetAnnotations()[key] != "" }) {
		return
	}
	for _, f := range content.Fields {
		switch problem := verify.BundleFinding(f, c.now); {
		case problem == nil:
		case holdsPlainPEM(f):
			c.add(SeverityWarning, f.Pointer, f.Entry(), problem)
		case !c.input.fillsOwnBundle(kind, c.object.GetName(), f.Server.Service.Namespace):
			c.add(SeverityWarning, f.Pointer, f.Entry(),
				problem.WithFix("Unless an operator fills in the bundle, annotate the target, for example with %s", sources.CertificateAnnotation))
		}
	}
}
