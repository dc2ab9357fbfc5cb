package lint

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// checkAnnotated resolves and plans for a target as the daemon would, and keeps the refusals that the input proves.
func (c *targetCheck) checkAnnotated(ctx context.Context, resolver *resolve.Resolver, t *target.Target) error {
	objects := &getter{input: c.input}
	resolved, err := resolver.Resolve(ctx, objects, t, c.now)
	if err != nil {
		return err
	}
	planned := plan.New(t, resolved.Source, resolved.Policy, c.now)
	if planned.State == plan.StateNothingToInject {
		return nil
	}

	pointer := annotationPointer(t, resolved)
	if c.optsOut(t, resolved) {
		c.add(SeverityWarning, pointer, "", finding.New(finding.SourceIsNone))
		return nil
	}
	if planned.State == plan.StateRefused {
		problem, severity := c.provenRefusal(t, planned.Finding, resolved.CA, objects), SeverityError
		if problem.Is(finding.NameMisspelt) { // The named Certificate may be in another chart after all.
			severity = SeverityWarning
		}
		c.add(severity, pointer, "", problem)
	}
	c.report(target.Pointer("metadata", "annotations", resolve.RetainAnnotation), resolve.RetentionWarnings(t)...)
	c.report(pointer, resolved.Warnings...)
	if t.Kind.IsBuiltin() {
		c.checkOwnBundle(t)
		if len(objects.asked) > 0 {
			c.checkCertificate(t, objects.asked[0], pointer)
			c.checkMounts(t, objects.asked[0], pointer)
		}
	}
	return nil
}

// noSource is what some charts write in place of a reference when they supply the bundle themselves.
const noSource = "none"

// optsOut reports whether a target names noSource, and has an unexpired bundle of its own.
func (c *targetCheck) optsOut(t *target.Target, resolved resolve.Resolution) bool {
	return resolved.Finding.Is(finding.InvalidReference) && resolved.Selection.Request.Value == noSource &&
		!slices.ContainsFunc(t.Fields, func(f target.Field) bool { return len(f.Certificates.Unexpired(c.now)) == 0 })
}

// annotationPointer returns the JSON pointer of the annotation that names the source, or else of the first annotation that
// is meant for the injector.
func annotationPointer(t *target.Target, resolved resolve.Resolution) string {
	key := slices.Min(slices.Collect(maps.Keys(t.Annotations)))
	if source := resolved.Selection.Source; source != nil {
		key = source.Info().Annotation
	}
	return target.Pointer("metadata", "annotations", key)
}

// provenRefusal returns the finding to report for a refusal. It returns nil if the refusal rests only on something that the input
// leaves out.
func (c *targetCheck) provenRefusal(t *target.Target, problem *finding.Finding, ca sources.CA, objects *getter) *finding.Finding {
	if len(objects.missing) > 0 && objects.missing[0] == objects.asked[0] {
		return c.missing(t, problem, objects.asked[0])
	}
	// Charts ship Secrets and ConfigMaps that are empty, encrypted or placeholders, for something else to fill.
	switch {
	case len(objects.missing) > 0, problem.Reason == finding.SourceNotFound:
		return nil
	case problem.Reason == finding.KeyMissing && !holdsCertificates(objects.last):
		return nil
	case problem.Reason == finding.InvalidCA && (ca.Format == bundle.FormatEmpty || ca.Format == bundle.FormatUnknown):
		return nil
	case problem.Reason == finding.ConsentMissing:
		return problem.WithFix(`Give it the annotation %s: "true"; for a Certificate's Secret, in spec.secretTemplate`, sources.ConsentAnnotation)
	}
	return problem
}

// missing looks for the object that a reference was meant to name, if the named object is not in the input.
func (c *targetCheck) missing(t *target.Target, problem *finding.Finding, ref sources.Ref) *finding.Finding {
	if namesakes := c.input.namesakes(ref); namesakes.first != nil {
		return finding.New(finding.WrongNamespace, ref, describe(namesakes.first))
	}
	if renamed := c.input.renamedCertificate(t, ref); renamed != nil {
		reference := cmp.Or(renamed.GetNamespace(), ref.Namespace) + "/" + renamed.GetName()
		return finding.New(finding.CertificateRenamed, ref, describe(renamed), reference)
	}
	if meant := c.input.misspeltCertificate(ref); meant != nil {
		return finding.New(finding.NameMisspelt, ref, describe(meant), ref.Namespace+"/"+meant.GetName())
	}
	if problem.Reason != finding.WrongAnnotation {
		return nil
	}
	if maker := c.input.certificateFor(ref.Name, ref.Namespace); maker != nil {
		return finding.New(finding.NamesSecretOfCertificate, ref.Namespace+"/"+ref.Name, maker.GetName(), ref.Namespace)
	}
	return problem
}

func holdsCertificates(object *sources.Object) bool {
	for _, contents := range object.Data {
		if len(contents.Certificates) > 0 {
			return true
		}
	}
	return false
}

// checkOwnBundle warns of a caBundle in the manifest of a target that is injected.
func (c *targetCheck) checkOwnBundle(t *target.Target) {
	for _, f := range t.Fields {
		switch {
		case len(f.Certificates) == 0 && f.Other == nil:
		case holdsPlainPEM(f):
			c.reportIn(f, f.Pointer, finding.New(finding.PlainPEMInManifest, target.PlainPEM.What))
		case t.Kind.Name() == target.KindCustomResourceDefinition && len(f.Certificates) == 0:
			c.reportIn(f, f.Pointer, finding.New(finding.PlaceholderInCRD))
		default:
			c.reportIn(f, f.Pointer, finding.New(finding.BundleInManifest))
		}
	}
}
