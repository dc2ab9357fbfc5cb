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
	Source   sources.Source
	Request  sources.Request
	mistakes []*finding.Finding
}

// keep returns the annotations of an object that matter to injection. It returns nil if they do not make the object a
// target.
func (p annotationParser) keep(annotations map[string]string) map[string]string {
	if selected := p.parse(annotations); selected.Source == nil && len(selected.mistakes) == 0 {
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
	selected := Selection{mistakes: p.unknownAnnotations(annotations, "The target")}
	var ignored []string
	for _, source := range p {
		info := source.Info()
		value, set := annotations[info.Annotation]
		value = strings.TrimSpace(value)
		switch {
		case !set || info.Switch && strings.EqualFold(value, "false"):
		case selected.Source == nil:
			selected.Source, selected.Request = source, sources.Request{Value: value, Key: corev1.ServiceAccountRootCAKey}
		default:
			ignored = append(ignored, info.Annotation)
		}
	}
	if key, set := annotations[KeyAnnotation]; set {
		selected.Request.Key = strings.TrimSpace(key)
	}
	if len(ignored) > 0 {
		selected.mistakes = append(selected.mistakes,
			finding.New(finding.MultipleSources, selected.Source.Info().Annotation, strings.Join(ignored, " and ")))
	}
	return selected
}

// unknownAnnotations returns a finding for each annotation that has one of the injector's prefixes and that the injector
// does not know.
func (p annotationParser) unknownAnnotations(annotations map[string]string, object string) []*finding.Finding {
	var mistakes []*finding.Finding
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if !isOurs(key) || p.knows(key) {
			continue
		}
		name, retired := strings.CutPrefix(key, legacyPrefix)
		_, superseded := annotations[certManagerPrefix+name]
		switch {
		case !retired:
			mistakes = append(mistakes, finding.New(finding.UnknownAnnotation, object, text.Quote(key), strings.Join(p.keys(), ", ")))
		case !superseded: // Many charts write both, to work with any version of cert-manager.
			mistakes = append(mistakes, finding.New(finding.RetiredPrefix, object, text.Quote(key), certManagerPrefix+name))
		}
	}
	return mistakes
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
		warnings = append(warnings, finding.New(finding.AnnotationOnCertificate, certificate.Ref, text.Quote(key)))
	}
	return warnings
}
