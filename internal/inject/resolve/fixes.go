package resolve

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/sources"
)

// withRename adds the command that renames an annotation. The command moves the value without printing it, since the value of
// a mistaken annotation could be anything.
func withRename(f *finding.Finding, object finding.Object, from, to string) *finding.Finding {
	move := map[string]string{
		"op": "move", "from": target.Pointer("metadata", "annotations", from), "path": target.Pointer("metadata", "annotations", to),
	}
	patch, _ := json.Marshal([]map[string]string{move}) // Strings always encode.
	return f.WithCommands(object.Kubectl("patch", "--type=json", "-p", string(patch))).
		WithDeployerAdvice(object.Deployer.WithoutConflict(), object.Noun, "rename the annotation to "+to)
}

// withRemoval adds the command that removes annotations from a target.
func withRemoval(f *finding.Finding, t *target.Target, keys ...string) *finding.Finding {
	command := t.AsObject().Kubectl("annotate")
	for _, key := range keys {
		command = append(command, key+"-")
	}
	return f.WithCommands(command).WithDeployerAdvice(t.Deployer.WithoutConflict(), "target", "make the same change")
}

// withAnnotationCommands adds the commands that correct which source a target names. They depend on whether the selected source
// could be read.
func (r Resolution) withAnnotationCommands(t *target.Target) Resolution {
	selected := r.Selection
	if r.Finding.Is(finding.WrongAnnotation) && len(selected.ignored) == 0 {
		from := selected.Source.Info().Annotation
		if to, known := otherAnnotation[from]; known {
			r.Finding = withRename(r.Finding, t.AsObject(), from, to)
		}
	}
	for i, warning := range r.Warnings {
		// If the selected source is refused, an ignored annotation may be the right annotation.
		if warning.Is(finding.MultipleSources) && r.Finding == nil {
			r.Warnings[i] = withRemoval(warning.WithFix("If the target gets the right CA, remove the ignored annotations"), t, selected.ignored...)
		}
	}
	return r
}

// otherAnnotation maps each of the two annotations that users confuse to the other annotation.
var otherAnnotation = map[string]string{
	sources.SecretAnnotation: sources.CertificateAnnotation, sources.CertificateAnnotation: sources.SecretAnnotation,
}

// WithHint gives a finding its hint, if the finding's action is on the target or on its source. It returns any other finding
// unchanged.
func (r Resolution) WithHint(t *target.Target, f *finding.Finding) *finding.Finding {
	holder := r.CA.Holder
	if !f.Needs(finding.ReplaceSourceData) || holder == nil {
		return t.WithHint(f)
	}
	// cert-manager would undo an edit of its Secret. The annotation is free text, so it must not be read as a flag.
	if name := holder.Annotations[sources.CertificateNameAnnotation]; len(validation.IsDNS1123Subdomain(name)) == 0 {
		return f.WithHint("To have cert-manager write the Secret again, once the Certificate's issuer has the right CA",
			finding.Renew(types.NamespacedName{Namespace: holder.Ref.Namespace, Name: name}))
	}
	return f.WithEditHint(finding.SourceObject(holder.Ref))
}
