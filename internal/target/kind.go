package target

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/cainjector/cainjector/internal/finding"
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
	name    string
	aliases []string
	// objectKind is the value of the objects' kind field, if the declaration gives it.
	objectKind string
	resource   schema.GroupResource
	paths      []fieldPath
	encoding   Encoding
	selector   labels.Selector

	// served is the version at which a built-in kind is served. It is nil for a declared kind, whose version is discovered.
	served *Served
	// metadataOnly is true for a kind with large objects. They are watched as metadata, and their CA fields are read only
	// when the generation changes.
	metadataOnly bool
	// unsuitable, if set, says why the API server would reject any bundle in an object.
	unsuitable func(object map[string]any) *finding.Finding
}

// Name identifies the kind in flags and reports. A declared kind is named after its resource.
func (k *Kind) Name() string {
	return k.name
}

// HasName reports whether name is the kind's singular, plural or short name, with or without its group.
func (k *Kind) HasName(name string) bool {
	named := schema.ParseGroupResource(strings.ToLower(name))
	plural, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: named.Resource})
	return (named.Group == "" || named.Group == k.resource.Group) &&
		(named.Resource == k.resource.Resource || plural.Resource == k.resource.Resource || slices.Contains(k.aliases, named.Resource) ||
			k.objectKind != "" && strings.EqualFold(k.objectKind, named.Resource))
}

// IsCoveredBy reports whether an RBAC rule allows any of the verbs on the kind. It ignores the rule's resourceNames.
func (k *Kind) IsCoveredBy(rule rbacv1.PolicyRule, verbs ...string) bool {
	hasAny := func(list []string, values ...string) bool {
		return slices.ContainsFunc(list, func(item string) bool { return item == "*" || slices.Contains(values, item) })
	}
	return hasAny(rule.Verbs, verbs...) && hasAny(rule.APIGroups, k.resource.Group) && hasAny(rule.Resources, k.resource.Resource)
}

// ShortName returns the kind's name as kubectl abbreviates it.
func (k *Kind) ShortName() string {
	if len(k.aliases) > 0 {
		return k.aliases[0]
	}
	return k.name
}

// GroupResource returns the API resource of the kind's objects.
func (k *Kind) GroupResource() schema.GroupResource {
	return k.resource
}

// Encoding returns how the kind's fields hold their PEM.
func (k *Kind) Encoding() Encoding {
	return k.encoding
}

// Selector returns the label selector that limits the kind's objects, or nil.
func (k *Kind) Selector() labels.Selector {
	return k.selector
}

// ServedAt returns where a built-in kind is served, and nil for a declared kind, which has to be discovered.
func (k *Kind) ServedAt() *Served {
	return k.served
}

// IsBuiltin reports whether Kubernetes itself calls servers with the kind's bundles.
func (k *Kind) IsBuiltin() bool {
	return k.served != nil
}

// IsMetadataOnly reports whether the kind is watched as metadata, so that a target's Content has to be read separately.
func (k *Kind) IsMetadataOnly() bool {
	return k.metadataOnly
}

// BuiltinKinds returns the kinds that Kubernetes itself calls over TLS.
func BuiltinKinds() []*Kind {
	webhooks := fieldPath{{key: "webhooks", each: true}, {key: "clientConfig"}, {key: "caBundle"}}
	conversion := fieldPath{{key: "spec"}, {key: "conversion"}, {key: "webhook"}, {key: "clientConfig"}, {key: "caBundle"}}

	apiService := builtinKind(apiregistrationv1.SchemeGroupVersion.WithKind("APIService"), fieldPath{{key: "spec"}, {key: "caBundle"}})
	apiService.unsuitable = unsuitableAPIService
	crd := builtinKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"), conversion)
	crd.metadataOnly = true
	crd.aliases = []string{"crd", "crds"}

	mutating := builtinKind(admissionv1.SchemeGroupVersion.WithKind("MutatingWebhookConfiguration"), webhooks)
	mutating.aliases = []string{"mwc"}
	validating := builtinKind(admissionv1.SchemeGroupVersion.WithKind("ValidatingWebhookConfiguration"), webhooks)
	validating.aliases = []string{"vwc"}
	return []*Kind{mutating, validating, apiService, crd}
}

// BuiltinKind returns the built-in kind with the given name, such as KindAPIService.
func BuiltinKind(name string) *Kind {
	kinds := BuiltinKinds()
	return kinds[slices.IndexFunc(kinds, func(k *Kind) bool { return k.name == name })]
}

func builtinKind(gvk schema.GroupVersionKind, path fieldPath) *Kind {
	name := strings.ToLower(gvk.Kind)
	resource := gvk.GroupVersion().WithResource(name + "s")
	return &Kind{
		name:     name,
		resource: resource.GroupResource(),
		paths:    []fieldPath{path},
		encoding: EncodingBase64,
		served:   &Served{GroupVersionResource: resource, Kind: gvk.Kind},
	}
}

func unsuitableAPIService(object map[string]any) *finding.Finding {
	if service, _, _ := unstructured.NestedMap(object, "spec", "service"); service == nil {
		return finding.New(finding.ServedLocally)
	}
	if skip, _, _ := unstructured.NestedBool(object, "spec", "insecureSkipTLSVerify"); skip {
		return finding.New(finding.SkipsVerification)
	}
	return nil
}

// AdmissionKinds returns the two kinds of webhook configuration.
func AdmissionKinds() []*Kind {
	return slices.DeleteFunc(BuiltinKinds(), func(k *Kind) bool { return k.GroupResource().Group != admissionv1.GroupName })
}

// Served is a resource at a version that the API server serves.
type Served struct {
	schema.GroupVersionResource
	Kind       string
	Namespaced bool
}

// GroupVersionKind returns the type of the resource's objects.
func (s Served) GroupVersionKind() schema.GroupVersionKind {
	return s.GroupVersion().WithKind(s.Kind)
}
