package injector

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/cainjector/cainjector/internal/kube"
	"github.com/cainjector/cainjector/pkg/sources"
)

// The names of the built-in kinds.
const (
	KindMutatingWebhookConfiguration   = "mutatingwebhookconfiguration"
	KindValidatingWebhookConfiguration = "validatingwebhookconfiguration"
	KindAPIService                     = "apiservice"
	KindCustomResourceDefinition       = "customresourcedefinition"
)

// Kind says which resource is injected into, and where its objects' CA fields are.
type Kind struct {
	name     string
	aliases  []string
	resource schema.GroupResource
	paths    []fieldPath
	encoding Encoding
	selector labels.Selector

	// served is known in advance for a built-in kind, and discovered for a declared one.
	served *kube.Served
	// bulky objects are watched as metadata, and their fields read only when they may have changed.
	bulky bool
	// unsuitable, if set, says why the API server would reject any bundle in an object.
	unsuitable func(object map[string]any) *sources.Refusal
}

// Name identifies the kind in flags and reports. That of a declared kind is its resource.
func (k *Kind) Name() string {
	return k.name
}

// HasName reports whether name is the kind's singular, plural or short name, with or without its group.
func (k *Kind) HasName(name string) bool {
	named := schema.ParseGroupResource(strings.ToLower(name))
	plural, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: named.Resource})
	return (named.Group == "" || named.Group == k.resource.Group) &&
		(named.Resource == k.resource.Resource || plural.Resource == k.resource.Resource || slices.Contains(k.aliases, named.Resource))
}

// BuiltinKinds returns the kinds that Kubernetes itself calls over TLS.
func BuiltinKinds() []*Kind {
	webhooks := fieldPath{{key: "webhooks", each: true}, {key: "clientConfig"}, {key: "caBundle"}}
	conversion := fieldPath{{key: "spec"}, {key: "conversion"}, {key: "webhook"}, {key: "clientConfig"}, {key: "caBundle"}}

	apiService := builtinKind(apiregistrationv1.SchemeGroupVersion.WithKind("APIService"), fieldPath{{key: "spec"}, {key: "caBundle"}})
	apiService.unsuitable = unsuitableAPIService
	crd := builtinKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"), conversion)
	crd.bulky = true
	crd.aliases = []string{"crd", "crds"}

	return []*Kind{
		builtinKind(admissionv1.SchemeGroupVersion.WithKind("MutatingWebhookConfiguration"), webhooks),
		builtinKind(admissionv1.SchemeGroupVersion.WithKind("ValidatingWebhookConfiguration"), webhooks),
		apiService,
		crd,
	}
}

func builtinKind(gvk schema.GroupVersionKind, path fieldPath) *Kind {
	name := strings.ToLower(gvk.Kind)
	resource := gvk.GroupVersion().WithResource(name + "s")
	return &Kind{
		name:     name,
		resource: resource.GroupResource(),
		paths:    []fieldPath{path},
		encoding: EncodingBase64,
		served:   &kube.Served{GroupVersionResource: resource, Kind: gvk.Kind},
	}
}

func unsuitableAPIService(object map[string]any) *sources.Refusal {
	if service, _, _ := unstructured.NestedMap(object, "spec", "service"); service == nil {
		return sources.Refuse(ReasonTargetUnsuitable, "The APIService has no spec.service, so it is served locally and cannot take a CA bundle").
			WithFix("Set spec.service, or remove the annotation")
	}
	if skip, _, _ := unstructured.NestedBool(object, "spec", "insecureSkipTLSVerify"); skip {
		return sources.Refuse(ReasonTargetUnsuitable, "The APIService has spec.insecureSkipTLSVerify: true, which rules out a CA bundle").
			WithFix("Set it to false, or remove the annotation")
	}
	return nil
}
