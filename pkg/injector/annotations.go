package injector

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/sources"
)

// The annotations that apply whichever the source.
const (
	// KeyAnnotation, on a target, picks the key of the Secret or ConfigMap.
	KeyAnnotation = sources.AnnotationPrefix + "ca-key"
	// RetainAnnotation, on a target or on the object that holds its CA, sets the retention.
	RetainAnnotation = sources.AnnotationPrefix + "retain"
	// RetiredAnnotation, on a target, is where the injector records when certificates were retired.
	RetiredAnnotation = sources.AnnotationPrefix + "retired"
	// AllowNamespacesAnnotation, on the object that holds a CA, admits targets in other namespaces.
	AllowNamespacesAnnotation = sources.AnnotationPrefix + "allow-namespaces"
)

const (
	certManagerPrefix = "cert-manager.io/inject-"
	retiredPrefix     = "certmanager.k8s.io/inject-"
)

// vocabulary reads annotations in the light of the sources that there are, in order of precedence.
type vocabulary []sources.Source

// selection is what a target's annotations ask for.
type selection struct {
	source   sources.Source // nil if there are only mistakes
	request  sources.Request
	mistakes []*sources.Refusal
}

// keep returns those of an object's annotations that matter, or nil if they do not make it a target.
func (v vocabulary) keep(annotations map[string]string) map[string]string {
	if asked := v.read(annotations); asked.source == nil && len(asked.mistakes) == 0 {
		return nil
	}
	kept := map[string]string{}
	for key, value := range annotations {
		if v.knows(key) {
			kept[key] = value
		} else if isOurs(key) {
			kept[key] = ""
		}
	}
	return kept
}

func (v vocabulary) read(annotations map[string]string) selection {
	asked := selection{mistakes: v.unknown(annotations, "The target")}
	var ignored []string
	for _, source := range v {
		info := source.Info()
		value, set := annotations[info.Annotation]
		value = strings.TrimSpace(value)
		switch {
		case !set || info.Switch && strings.EqualFold(value, "false"):
		case asked.source == nil:
			asked.source, asked.request = source, sources.Request{Value: value, Key: corev1.ServiceAccountRootCAKey}
		default:
			ignored = append(ignored, info.Annotation)
		}
	}
	if key, set := annotations[KeyAnnotation]; set {
		asked.request.Key = strings.TrimSpace(key)
	}
	if len(ignored) > 0 {
		asked.mistakes = append(asked.mistakes,
			sources.Refuse(ReasonMultipleSources, "The target names several sources: %s wins over %s", asked.source.Info().Annotation, strings.Join(ignored, " and ")).
				WithFix("Remove all but one"))
	}
	return asked
}

// unknown explains the annotations that look meant for the injector and mean nothing to it.
func (v vocabulary) unknown(annotations map[string]string, object string) []*sources.Refusal {
	var mistakes []*sources.Refusal
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if !isOurs(key) || v.knows(key) {
			continue
		}
		if name, retired := strings.CutPrefix(key, retiredPrefix); retired {
			mistakes = append(mistakes, sources.Refuse(ReasonUnknownAnnotation, "%s has the annotation %s, whose prefix is retired and has no effect", object, text.Quote(key)).
				WithFix("Write %s instead", text.Printable(certManagerPrefix+name)))
		} else {
			mistakes = append(mistakes, sources.Refuse(ReasonUnknownAnnotation, "%s has the unknown annotation %s, which has no effect", object, text.Quote(key)).
				WithFix("Remove it, or correct it to one of %s", strings.Join(v.keys(), ", ")))
		}
	}
	return mistakes
}

// optionKeys are the annotations that people write beside a source's.
var optionKeys = []string{KeyAnnotation, RetainAnnotation, AllowNamespacesAnnotation}

// keys lists the annotations that people write.
func (v vocabulary) keys() []string {
	var keys []string
	for _, source := range v {
		keys = append(keys, source.Info().Annotation)
	}
	return append(keys, optionKeys...)
}

func (v vocabulary) knows(key string) bool {
	return key == RetiredAnnotation || slices.Contains(optionKeys, key) ||
		slices.ContainsFunc(v, func(source sources.Source) bool { return source.Info().Annotation == key })
}

func isOurs(key string) bool {
	return strings.HasPrefix(key, certManagerPrefix) || strings.HasPrefix(key, retiredPrefix) || strings.HasPrefix(key, sources.AnnotationPrefix)
}
