package lint

import (
	"context"
	"encoding/base64"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/lint/manifest"
	"github.com/cainjector/cainjector/pkg/sources"
)

// getter reads one target's sources from the input, and records which objects were requested.
type getter struct {
	input *input
	// asked lists the requested objects in order, and missing lists the requested objects that the input lacks.
	asked, missing []sources.Ref
	last           *sources.Object
}

func (g *getter) Get(_ context.Context, ref sources.Ref) (*sources.Object, error) {
	g.asked = append(g.asked, ref)
	if !g.input.namesakes(ref).has(ref.Namespace) {
		g.missing = append(g.missing, ref)
		return nil, sources.Refuse(finding.SourceNotFound, "%s is not in the input", ref)
	}
	stored := memo(&g.input.sources, ref, func() *sources.Object {
		found := g.input.namesakes(ref).within(ref.Namespace)
		content := &found[len(found)-1].Unstructured
		if ref.Resource.Kind == secretKind.Kind {
			content = storedSecret(found)
		}
		return new(ref.Resource.Reduce(content))
	})
	object := *stored
	// Two Certificates for one Secret may be alternatives, so the Certificate that the target names wins.
	if len(g.asked) > 1 && object.Annotations[sources.CertificateNameAnnotation] != "" && g.asked[0].Resource.Kind == certificateKind.Kind {
		object.Annotations = maps.Clone(object.Annotations)
		object.Annotations[sources.CertificateNameAnnotation] = g.asked[0].Name
	}
	object.Ref, g.last = ref, &object
	return &object, nil
}

// storedSecret returns a Secret as the cluster will have it, from the Secrets and the Certificates that make it.
func storedSecret(makers []*manifest.Object) *unstructured.Unstructured {
	annotations, labels, data := map[string]string{}, map[string]string{}, map[string]any{}
	for _, o := range makers {
		if o.GetKind() == secretKind.Kind {
			maps.Copy(annotations, textMap(o, "metadata", "annotations"))
			maps.Copy(labels, textMap(o, "metadata", "labels"))
			for key, value := range textMap(o, "data") {
				data[key] = value
			}
			for key, value := range textMap(o, "stringData") {
				data[key] = base64.StdEncoding.EncodeToString([]byte(value))
			}
			continue
		}
		maps.Copy(annotations, textMap(o, "spec", "secretTemplate", "annotations"))
		maps.Copy(labels, textMap(o, "spec", "secretTemplate", "labels"))
		annotations[sources.CertificateNameAnnotation] = o.GetName()
	}
	if annotations[sources.CertificateNameAnnotation] != "" {
		clear(data) // The issuer replaces the data.
	}
	secret := &unstructured.Unstructured{Object: map[string]any{"data": data}}
	secret.SetAnnotations(annotations)
	secret.SetLabels(labels)
	return secret
}
