// Package check finds mistakes in manifests, with the daemon's own parser and plan and no cluster.
// It reports only what the input shows: an object that is not there may be in another chart.
package check

import (
	"context"
	"path"
	"slices"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/cainjector/cainjector/internal/manifest"
	"github.com/cainjector/cainjector/internal/reason"
	"github.com/cainjector/cainjector/internal/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/internal/verify"
	"github.com/cainjector/cainjector/pkg/sources"
)

// Severity says whether a finding always counts.
type Severity string

// The severities.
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
	reason.Finding
}

// Checker checks the objects of one input.
type Checker struct {
	Kinds []*target.Kind
	// Namespace stands in for a missing one. If it is empty, an object without one matches any.
	Namespace string
	Now       time.Time
}

// Needs reports whether Run has any use for an object.
func (c Checker) Needs(o *manifest.Object) bool {
	return c.kindOf(o) != nil || slices.Contains(relatedKinds, o.GroupVersionKind().GroupKind())
}

func (c Checker) kindOf(o *manifest.Object) *target.Kind {
	gvk := o.GroupVersionKind()
	for _, kind := range c.Kinds {
		if kind.GroupResource().Group == gvk.Group && kind.HasName(gvk.Kind) &&
			(kind.Selector() == nil || kind.Selector().Matches(labels.Set(textMap(o, "metadata", "labels")))) {
			return kind
		}
	}
	return nil
}

// Run returns the findings in the order of the objects. It fills in their missing namespaces.
func (c Checker) Run(ctx context.Context, objects []*manifest.Object) ([]Finding, error) {
	for _, o := range objects {
		if kind := c.kindOf(o); kind != nil && kind.IsBuiltin() {
			o.SetNamespace("") // Charts often give one, and the API server ignores it.
		} else if o.GetNamespace() == "" {
			o.SetNamespace(c.Namespace)
		}
	}
	in := newInput(objects)
	resolver := resolve.New(resolve.Config{Sources: sources.Builtin(&rest.Config{}, nil), Verifying: true})

	var findings []Finding
	for _, o := range objects {
		if kind := c.kindOf(o); kind != nil {
			o.SetAnnotations(textMap(o, "metadata", "annotations"))
			check := targetCheck{input: in, object: o, now: c.Now}
			if err := check.run(ctx, resolver, kind); err != nil {
				return nil, errors.Wrapf(err, "%s:%d", o.File, o.Line(""))
			}
			findings = append(findings, check.findings...)
		}
	}
	return findings, nil
}

// targetCheck collects the findings on one object.
type targetCheck struct {
	input    input
	object   *manifest.Object
	now      time.Time
	findings []Finding
}

// report adds findings at the field that a JSON pointer leads to, with the severity that their reasons have.
func (c *targetCheck) report(pointer string, findings ...*reason.Finding) {
	for _, f := range findings {
		if reason.EffectOf(f).IsProblem() {
			c.add(SeverityError, pointer, f)
		} else {
			c.add(SeverityWarning, pointer, f)
		}
	}
}

// add is report with a given severity, for where the input shows more or less than the reason alone.
// It skips a finding that is nil, or has been made at another field.
func (c *targetCheck) add(severity Severity, pointer string, finding *reason.Finding) {
	if o := c.object; finding != nil && !slices.ContainsFunc(c.findings, func(f Finding) bool { return f.Finding == *finding }) {
		c.findings = append(c.findings, Finding{
			File: o.File, Line: o.Line(pointer), Severity: severity,
			Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: o.GetName(), Finding: *finding,
		})
	}
}

func (c *targetCheck) run(ctx context.Context, resolver *resolve.Resolver, kind *target.Kind) error {
	content := target.ContentOf(kind, c.object.Object)
	if t := resolver.Target(kind, &c.object.Unstructured); t != nil {
		if err := c.checkAnnotated(ctx, resolver, t.WithContent(content)); err != nil {
			return err
		}
	} else if kind.IsBuiltin() {
		c.checkUnannotated(content)
	}
	if kind.IsBuiltin() {
		c.checkServices(content)
	}
	return nil
}

// openShiftAnnotations have OpenShift's service CA operator fill the bundle.
var openShiftAnnotations = []string{"service.beta.openshift.io/inject-cabundle", "service.alpha.openshift.io/inject-cabundle"}

func (c *targetCheck) checkUnannotated(content target.Content) {
	if slices.ContainsFunc(openShiftAnnotations, func(key string) bool { return c.object.GetAnnotations()[key] != "" }) {
		return
	}
	for _, f := range content.Fields {
		if finding := verify.BundleFinding(f, c.now); finding != nil && f.Server != (target.Server{}) {
			c.add(SeverityWarning, f.Pointer,
				finding.WithFix("Unless an operator fills it in, annotate the target, as with %s", sources.CertificateAnnotation))
		}
	}
}

// checkServices compares what a target calls with the Services in the input.
func (c *targetCheck) checkServices(content target.Content) {
	for _, f := range content.Fields {
		service, pointer := f.Server.Service, path.Dir(f.Pointer)+"/service"
		namesakes := c.input.byName[objectName{serviceKind, service.Name}]
		if !f.Server.IsService() || len(namesakes) == 0 {
			continue
		}
		name := "Service " + text.Printable(service.String())
		if found := namesakes.within(service.Namespace); len(found) == 0 {
			c.report(pointer+"/namespace", wrongNamespace(name, namesakes.first()))
		} else {
			c.report(pointer+"/port", portFinding(text.Printable(service.String()), found, f.Server.Port))
		}
	}
}

// portFinding returns nil if any of the Services has a port, or may have it once a variable is filled in.
func portFinding(name string, services []*manifest.Object, port int32) (finding *reason.Finding) {
	for _, o := range services {
		var service corev1.Service
		if runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &service) != nil {
			return nil
		}
		if _, finding = verify.ServicePort(name, service.Spec, port); finding == nil {
			return nil
		}
	}
	return finding
}

func wrongNamespace(wanted string, namesake *manifest.Object) *reason.Finding {
	return reason.Findingf(reason.WrongNamespace, "The target names %s, but the input has %s %s (%s:%d)",
		wanted, namesake.GetKind(), text.Printable(namesake.GetNamespace()+"/"+namesake.GetName()), namesake.File, namesake.Line("")).
		WithFix("Correct the namespace of one or the other")
}
