package lint

import (
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/lint/manifest"
	"github.com/cainjector/cainjector/pkg/sources"
)

var (
	serviceKind       = schema.GroupKind{Kind: "Service"}
	secretKind        = schema.GroupKind{Kind: "Secret"}
	accountKind       = schema.GroupKind{Kind: "ServiceAccount"}
	namespaceKind     = schema.GroupKind{Kind: "Namespace"}
	certificateKind   = schema.GroupKind{Group: "cert-manager.io", Kind: "Certificate"}
	issuerKind        = schema.GroupKind{Group: certificateKind.Group, Kind: "Issuer"}
	clusterIssuerKind = schema.GroupKind{Group: certificateKind.Group, Kind: "ClusterIssuer"}

	// relatedKinds are the kinds that a target can refer to, directly or not. clusterKinds are the related kinds that are
	// cluster-scoped.
	clusterKinds = []schema.GroupKind{
		namespaceKind, clusterIssuerKind, clusterRoleKind, clusterRoleBindingKind, {Group: "certificates.k8s.io", Kind: "ClusterTrustBundle"},
	}
	relatedKinds = append([]schema.GroupKind{
		serviceKind, secretKind, accountKind, certificateKind, issuerKind, {Kind: "ConfigMap"},
	}, clusterKinds...)

	workloadKinds = []schema.GroupKind{
		{Group: "apps", Kind: "Deployment"}, {Group: "apps", Kind: "StatefulSet"}, {Group: "apps", Kind: "DaemonSet"},
	}
)

type objectName struct {
	kind schema.GroupKind
	name string
}

// namesakes are the objects of one kind that have the same name. A namespace may have several, such as the objects of two
// overlays.
type namesakes struct {
	// first is nil if no object has the name.
	first       *manifest.Object
	byNamespace map[string][]*manifest.Object
}

// within returns the objects in a namespace. That includes the objects that name no namespace, since they may be installed
// into any.
func (n namesakes) within(namespace string) []*manifest.Object {
	if namespace == "" {
		return n.byNamespace[""]
	}
	return slices.Concat(n.byNamespace[""], n.byNamespace[namespace])
}

// has reports whether within would return any object.
func (n namesakes) has(namespace string) bool {
	return len(n.byNamespace[""])+len(n.byNamespace[namespace]) > 0
}

// input indexes the objects of the manifests.
type input struct {
	// byName also has each Certificate under the name of the Secret that it is issued into.
	byName map[objectName]namesakes
	// byDNSName has the Certificates under each of their dnsNames, in lower case.
	byDNSName map[string][]*manifest.Object
	// byClusterIP has the Services that set their cluster IP.
	byClusterIP map[string]types.NamespacedName
	// workloads has the workloads of each namespace.
	workloads map[string][]*workload.Workload
	// certificatesIn has the Certificates of each namespace.
	certificatesIn map[string][]*manifest.Object
	rbac           clusterRBAC

	// These fields cache what was worked out from all the objects of a name, so that it is not repeated for each target.
	sources      map[sources.Ref]*sources.Object
	certificates map[sources.Ref]*certificateSummary
	services     map[types.NamespacedName]serviceSummary
	coverage     map[string]coverage
}

func newInput(objects []*manifest.Object) *input {
	in := &input{byName: map[objectName]namesakes{}, byDNSName: map[string][]*manifest.Object{},
		workloads: map[string][]*workload.Workload{}, certificatesIn: map[string][]*manifest.Object{},
		byClusterIP: map[string]types.NamespacedName{}}
	index := func(name objectName, o *manifest.Object) {
		n := in.byName[name]
		if n.first == nil {
			n = namesakes{first: o, byNamespace: map[string][]*manifest.Object{}}
			in.byName[name] = n
		}
		n.byNamespace[o.GetNamespace()] = append(n.byNamespace[o.GetNamespace()], o)
	}
	for _, o := range objects {
		kind := o.GroupVersionKind().GroupKind()
		if slices.Contains(relatedKinds, kind) {
			index(objectName{kind, o.GetName()}, o)
		} else if slices.Contains(workloadKinds, kind) {
			in.workloads[o.GetNamespace()] = append(in.workloads[o.GetNamespace()], workloadOf(o))
		}
		if address := textAt(o, "spec", "clusterIP"); kind == serviceKind && address != "" {
			in.byClusterIP[address] = types.NamespacedName{Namespace: o.GetNamespace(), Name: o.GetName()}
		}
		if kind.Group == rbacv1.GroupName {
			in.rbac.add(o)
		}
		if kind == certificateKind {
			in.certificatesIn[o.GetNamespace()] = append(in.certificatesIn[o.GetNamespace()], o)
			index(objectName{secretKind, textAt(o, "spec", "secretName")}, o)
			for _, name := range textsAt(o, "spec", "dnsNames") {
				in.byDNSName[strings.ToLower(name)] = append(in.byDNSName[strings.ToLower(name)], o)
			}
		}
	}
	return in
}

// workloadOf decodes a workload. If that fails, as it does for a variable in a numeric field, it keeps only the name and the
// Pod labels.
func workloadOf(o *manifest.Object) *workload.Workload {
	data, _ := o.MarshalJSON() // It was decoded from JSON.
	w, err := workload.Decode(strings.ToLower(o.GetKind()), data)
	if err != nil {
		w = &workload.Workload{Kind: strings.ToLower(o.GetKind()), Object: corev1.ObjectReference{Namespace: o.GetNamespace(), Name: o.GetName()}}
		w.PodLabels = textMap(o, "spec", "template", "metadata", "labels")
	}
	return w
}

// workloadsIn returns the workloads in a namespace, and the workloads that name no namespace.
func (in *input) workloadsIn(namespace string) []*workload.Workload {
	return slices.Concat(in.workloads[""], in.workloads[namespace])
}

// namesakes returns the objects that have a source's name, and the Certificates that are issued into a Secret of that name.
func (in *input) namesakes(ref sources.Ref) namesakes {
	return in.byName[objectName{schema.GroupKind{Group: ref.Resource.Group, Kind: ref.Resource.Kind}, ref.Name}]
}

// memo returns the value under a key, and computes it the first time.
func memo[K comparable, V any](known *map[K]V, key K, compute func() V) V {
	value, ok := (*known)[key]
	if !ok {
		if *known == nil {
			*known = map[K]V{}
		}
		value = compute()
		(*known)[key] = value
	}
	return value
}

func textAt(o *manifest.Object, fields ...string) string {
	value, _, _ := unstructured.NestedString(o.Object, fields...)
	return value
}

func textsAt(o *manifest.Object, fields ...string) []string {
	values, _, _ := unstructured.NestedStringSlice(o.Object, fields...)
	return values
}

// describe names an object and its place in the input.
func describe(o *manifest.Object) string {
	return fmt.Sprintf("%s %s (%s:%d)", o.GetKind(), path.Join(o.GetNamespace(), o.GetName()), o.File, o.Line(""))
}

// textMap returns a map field with each value as a string. Unlike unstructured.NestedStringMap, it does not lose the whole
// map if one value is not a string.
func textMap(o *manifest.Object, fields ...string) map[string]string {
	found, _, _ := unstructured.NestedFieldNoCopy(o.Object, fields...)
	values, _ := found.(map[string]any)
	texts := make(map[string]string, len(values))
	for key, value := range values {
		texts[key] = ""
		if value != nil {
			texts[key] = fmt.Sprint(value)
		}
	}
	return texts
}
