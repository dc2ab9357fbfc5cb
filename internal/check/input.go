package check

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cainjector/cainjector/internal/manifest"
	"github.com/cainjector/cainjector/pkg/sources"
)

var (
	serviceKind     = schema.GroupKind{Kind: "Service"}
	secretKind      = schema.GroupKind{Kind: "Secret"}
	certificateKind = schema.GroupKind{Group: "cert-manager.io", Kind: "Certificate"}
	// relatedKinds are those that a target can refer to.
	relatedKinds = []schema.GroupKind{serviceKind, secretKind, certificateKind, {Kind: "ConfigMap"}, {Group: "certificates.k8s.io", Kind: "ClusterTrustBundle"}}
)

type objectName struct {
	kind schema.GroupKind
	name string
}

// input finds the objects of the manifests by name.
type input struct {
	byName       map[objectName][]*manifest.Object
	certificates []*manifest.Object
	// issued holds each Certificate under the name of the Secret that it is issued into.
	issued map[string][]*manifest.Object
}

func newInput(objects []*manifest.Object) input {
	in := input{byName: map[objectName][]*manifest.Object{}, issued: map[string][]*manifest.Object{}}
	for _, o := range objects {
		name := objectName{kind: o.GroupVersionKind().GroupKind(), name: o.GetName()}
		in.byName[name] = append(in.byName[name], o)
		if name.kind == certificateKind {
			secret, _, _ := unstructured.NestedString(o.Object, "spec", "secretName")
			in.certificates, in.issued[secret] = append(in.certificates, o), append(in.issued[secret], o)
		}
	}
	return in
}

// within returns the objects that are in a namespace. One that names none may be installed into any.
func within(namespace string, objects []*manifest.Object) []*manifest.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o *manifest.Object) bool {
		return namespace != "" && o.GetNamespace() != "" && o.GetNamespace() != namespace
	})
}

// namesakes returns the objects, in any namespace, that have a source's name or are issued into it.
func (in input) namesakes(ref sources.Ref) []*manifest.Object {
	kind := schema.GroupKind{Group: ref.Resource.Group, Kind: ref.Resource.Kind}
	if kind == secretKind {
		return slices.Concat(in.byName[objectName{kind, ref.Name}], in.issued[ref.Name])
	}
	return in.byName[objectName{kind, ref.Name}]
}

// getter reads one target's sources from the input, and remembers what it was asked.
type getter struct {
	input input
	// asked lists the references in order, and missing those that the input lacks.
	asked, missing []sources.Ref
	last           *sources.Object
}

func (g *getter) Get(_ context.Context, ref sources.Ref) (*sources.Object, error) {
	g.asked = append(g.asked, ref)
	found := within(ref.Namespace, g.input.namesakes(ref))
	if len(found) == 0 {
		g.missing = append(g.missing, ref)
		return nil, sources.Refuse(sources.ReasonNotFound, "%s is not in the input", ref)
	}
	content := &found[len(found)-1].Unstructured
	if ref.Resource.Kind == secretKind.Kind {
		content = g.storedSecret(found)
	}
	object := ref.Resource.Reduce(content)
	object.Ref, g.last = ref, &object
	return &object, nil
}

// storedSecret returns a Secret as the cluster will have it, from the Secrets and the Certificates that make it.
func (g *getter) storedSecret(makers []*manifest.Object) *unstructured.Unstructured {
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
		// Two Certificates for one Secret may be alternatives, so the one that the target names wins.
		if annotations[sources.CertificateNameAnnotation] != g.asked[0].Name {
			annotations[sources.CertificateNameAnnotation] = o.GetName()
		}
		clear(data) // The issuer replaces it.
	}
	secret := &unstructured.Unstructured{Object: map[string]any{"data": data}}
	secret.SetAnnotations(annotations)
	secret.SetLabels(labels)
	return secret
}

// textMap returns a map whose values should be strings. Unlike the library's, it is not lost for one that is not.
func textMap(o *manifest.Object, fields ...string) map[string]string {
	found, _, _ := unstructured.NestedFieldNoCopy(o.Object, fields...)
	values, _ := found.(map[string]any)
	texts := make(map[string]string, len(values))
	for key, value := range values {
		if texts[key] = ""; value != nil {
			texts[key] = fmt.Sprint(value)
		}
	}
	return texts
}
