package resolve

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/sources"
)

// The annotations that apply to every source.
const (
	// KeyAnnotation, on a target, picks the key of the Secret or ConfigMap.
	KeyAnnotation = target.KeyAnnotation
	// RetainAnnotation, on a target or on the object that holds its CA, sets the retention.
	RetainAnnotation = sources.AnnotationPrefix + "retain"
	// DistrustAnnotation, on a target or on the object that holds its CA, lists the fingerprints that the target must not
	// hold.
	DistrustAnnotation = sources.AnnotationPrefix + "distrust"
	// AllowNamespacesAnnotation, on the object that holds a CA, admits targets in other namespaces.
	AllowNamespacesAnnotation = sources.AnnotationPrefix + "allow-namespaces"
)

const (
	certManagerPrefix = "cert-manager.io/inject-"
	legacyPrefix      = "certmanager.k8s.io/inject-"
)

// annotationParser reads a target's annotations. It lists the sources in order of precedence.
type annotationParser []sources.Source

// Selection is what a target's annotations ask for.
type Selection struct {
	// Source is nil if the annotations name none.
	Source  sources.Source
	Request sources.Request
	// ignored are the annotations of the sources that Source takes precedence over.
	ignored []string
}

// keep returns the annotations of an object that matter to injection. It returns nil if they do not make the object a
// target.
func (p annotationParser) keep(annotations map[string]string) map[string]string {
	if p.parse(annotations).Source == nil && len(p.unknownKeys(annotations)) == 0 {
		return nil
	}
	kept := map[string]string{}
	for key, value := range annotations {
		if p.knows(key) {
			kept[key] = value
		} else if isOurs(key) {
			kept[key] = ""
		}
	}
	return kept
}

func (p annotationParser) parse(annotations map[string]string) Selection {
	var selected Selection
	for _, source := range p {
		info := source.Info()
		value, set := annotations[info.Annotation]
		value = strings.TrimSpace(value)
		switch {
		case !set || info.Switch && strings.EqualFold(value, "false"):
		case selected.Source == nil:
			selected.Source, selected.Request = source, sources.Request{Value: value, Key: corev1.ServiceAccountRootCAKey}
		default:
			selected.ignored = append(selected.ignored, info.Annotation)
		}
	}
	if key, set := annotations[KeyAnnotation]; set {
		selected.Request.Key = strings.TrimSpace(key)
	}
	return selected
}

// mistakes returns a finding for each mistake in the keys of a target's annotations.
func (p annotationParser) mistakes(t *target.Target, selected Selection) []*finding.Finding {
	mistakes := p.unknownAnnotations(t.Annotations, "The target", t.AsObject())
	if len(selected.ignored) == 0 {
		return mistakes
	}
	return append(mistakes, finding.New(finding.MultipleSources, selected.Source.Info().Annotation, strings.Join(selected.ignored, " and ")))
}

// unknownKeys returns the annotations that have one of the injector's prefixes and that the injector does not know. It leaves
// out an annotation with the retired prefix if its successor is set too, as in charts that support any version of cert-manager.
func (p annotationParser) unknownKeys(annotations map[string]string) (keys []string) {
	for key := range annotations {
		if !isOurs(key) || p.knows(key) {
			continue
		}
		current := successor(key)
		if _, set := annotations[current]; current == "" || !set {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// successor returns the current form of an annotation that has the retired prefix, or "".
func successor(key string) string {
	if name, retired := strings.CutPrefix(key, legacyPrefix); retired {
		return certManagerPrefix + name
	}
	return ""
}

// unknownAnnotations returns a finding for each unknown annotation of an object. subject names the object in a sentence.
func (p annotationParser) unknownAnnotations(annotations map[string]string, subject string, object finding.Object) []*finding.Finding {
	var mistakes []*finding.Finding
	for _, key := range p.unknownKeys(annotations) {
		mistake, meant := p.unknownAnnotation(key, subject)
		if p.mayAdd(annotations, meant) {
			mistakes = append(mistakes, withRename(mistake.WithFix("If you mean %s, rename the annotation", meant), object, key, meant))
		} else {
			mistakes = append(mistakes, mistake.WithEditHint(object))
		}
	}
	return mistakes
}

// unknownAnnotation returns the finding for an unknown key, and the key that was probably meant, or "".
func (p annotationParser) unknownAnnotation(key, subject string) (_ *finding.Finding, meant string) {
	if current := successor(key); current != "" {
		return finding.New(finding.RetiredPrefix, subject, text.Quote(key), current), current
	}
	return finding.New(finding.UnknownAnnotation, subject, text.Quote(key), strings.Join(p.keys(), ", ")), finding.Meant(key, p.keys())
}

// mayAdd reports whether key is a known annotation that would neither replace a value, nor compete with the selected source.
func (p annotationParser) mayAdd(annotations map[string]string, key string) bool {
	_, set := annotations[key]
	return p.knows(key) && !set && (slices.Contains(optionKeys, key) || p.parse(annotations).Source == nil)
}

// optionKeys are the annotations that users write in addition to the annotation of a source.
var optionKeys = []string{KeyAnnotation, RetainAnnotation, DistrustAnnotation, AllowNamespacesAnnotation, plan.ReleaseAnnotation,
	target.RestartAnnotation}

// keys lists the annotations that users write.
func (p annotationParser) keys() []string {
	var keys []string
	for _, source := range p {
		keys = append(keys, source.Info().Annotation)
	}
	return append(keys, optionKeys...)
}

func (p annotationParser) knows(key string) bool {
	return key == plan.RetiredAnnotation || slices.Contains(optionKeys, key) ||
		slices.ContainsFunc(p, func(source sources.Source) bool { return source.Info().Annotation == key })
}

func isOurs(key string) bool {
	return strings.HasPrefix(key, certManagerPrefix) || strings.HasPrefix(key, legacyPrefix) ||
		strings.HasPrefix(key, sources.AnnotationPrefix)
}

// annotationsOnCertificate warns of the injector's annotations on a Certificate. Users expect them to work there, but they
// have no effect.
func annotationsOnCertificate(certificate *sources.Object) (warnings []*finding.Finding) {
	for _, key := range slices.Sorted(maps.Keys(certificate.Annotations)) {
		warnings = append(warnings, finding.New(finding.AnnotationOnCertificate, certificate.Ref, text.Quote(key)).
			WithEditHint(finding.SourceObject(certificate.Ref)))
	}
	return warnings
}
