package check

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cainjector/cainjector/internal/manifest"
	"github.com/cainjector/cainjector/internal/reason"
	"github.com/cainjector/cainjector/internal/verify"
	"github.com/cainjector/cainjector/pkg/sources"
)

var (
	serviceKind     = schema.GroupKind{Kind: "Service"}
	secretKind      = schema.GroupKind{Kind: "Secret"}
	certificateKind = schema.GroupKind{Group: "cert-manager.io", Kind: "Certificate"}
	// relatedKinds are those that a target can refer to.
	relatedKinds = []schema.GroupKind{serviceKind, secretKind, certificateKind, {Kind: "ConfigMap"},
		{Group: "certificates.k8s.io", Kind: "ClusterTrustBundle"}}
)

type objectName struct {
	kind schema.GroupKind
	name string
}

// namesakes are the objects that have one name, by namespace.
type namesakes map[string][]*manifest.Object

// add keeps an object beside another of its namespace only if they differ, as those of two overlays may.
func (n namesakes) add(o *manifest.Object) {
	namespace := o.GetNamespace()
	if !slices.ContainsFunc(n[namespace], func(other *manifest.Object) bool { return reflect.DeepEqual(o.Object, other.Object) }) {
		n[namespace] = append(n[namespace], o)
	}
}

// within returns those in a namespace. One that names none may be installed into any.
func (n namesakes) within(namespace string) []*manifest.Object {
	if namespace == "" {
		return n[""]
	}
	return slices.Concat(n[""], n[namespace])
}

// first returns one of them, in whatever namespace, or nil.
func (n namesakes) first() *manifest.Object {
	if len(n) == 0 {
		return nil
	}
	return n[slices.Min(slices.Collect(maps.Keys(n)))][0]
}

// input finds the objects of the manifests by name.
type input struct {
	// byName also has each Certificate under the name of the Secret that it is issued into.
	byName map[objectName]namesakes
	// dnsNames are those of all the Certificates, by their domain: all but the first label, in lower case.
	dnsNames map[string][]string
}

func newInput(objects []*manifest.Object) input {
	in := input{byName: map[objectName]namesakes{}, dnsNames: map[string][]string{}}
	index := func(name objectName, o *manifest.Object) {
		if in.byName[name] == nil {
			in.byName[name] = namesakes{}
		}
		in.byName[name].add(o)
	}
	for _, o := range objects {
		kind := o.GroupVersionKind().GroupKind()
		if slices.Contains(relatedKinds, kind) {
			index(objectName{kind, o.GetName()}, o)
		}
		if kind == certificateKind {
			secret, _, _ := unstructured.NestedString(o.Object, "spec", "secretName")
			index(objectName{secretKind, secret}, o)
			names, _, _ := unstructured.NestedStringSlice(o.Object, "spec", "dnsNames")
			for _, name := range names {
				in.dnsNames[domainOf(name)] = append(in.dnsNames[domainOf(name)], name)
			}
		}
	}
	return in
}

// namesakes returns the objects that have a source's name or are issued into it.
func (in input) namesakes(ref sources.Ref) namesakes {
	return in.byName[objectName{schema.GroupKind{Group: ref.Resource.Group, Kind: ref.Resource.Kind}, ref.Name}]
}

// certified reports whether any Certificate covers a host, by its name or by a wildcard.
func (in input) certified(host string) bool {
	return verify.Covers(in.dnsNames[domainOf(host)], host)
}

func domainOf(name string) string {
	_, domain, _ := strings.Cut(strings.ToLower(name), ".")
	return domain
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
	found := g.input.namesakes(ref).within(ref.Namespace)
	if len(found) == 0 {
		g.missing = append(g.missing, ref)
		return nil, reason.Findingf(reason.SourceNotFound, "%s is not in the input", ref)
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
	}
	if annotations[sources.CertificateNameAnnotation] != "" {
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
