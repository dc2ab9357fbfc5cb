package sources

import (
	"context"
	"encoding/base64"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/cainjector/cainjector/internal/intern"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// Getter reads single objects. The daemon's Getter also watches each object, and reads the source again when the object
// changes.
type Getter interface {
	// Get returns a *Refusal if the object is missing or may not be read.
	// The Object is shared and must not be changed.
	Get(ctx context.Context, ref Ref) (*Object, error)
}

// Resource is an API resource that sources read. Declare each resource once, because reads are shared by the address of the
// Resource.
type Resource struct {
	schema.GroupResource
	// Kind names the resource's objects in messages.
	Kind string
	// Versions lists the versions that Reduce understands. The first version that the API server serves is used.
	Versions []string
	// Reduce picks out what is worth keeping. The rest of the object is discarded on arrival.
	Reduce func(*unstructured.Unstructured) Object
	// ReduceSecret, if set, replaces Reduce for a Secret that was read as protobuf. Protobuf costs both the injector and the
	// API server far less than JSON.
	ReduceSecret func(*corev1.Secret) Object
}

// Ref names an object. Namespace is empty for a cluster-scoped object.
type Ref struct {
	Resource  *Resource
	Namespace string
	Name      string
}

// String returns the kind and the name, such as "Secret default/ca".
func (r Ref) String() string {
	return r.Resource.Kind + " " + path.Join(r.Namespace, r.Name)
}

// Object is the reduced form of an object that a source reads.
type Object struct {
	// Ref is filled in by the Getter.
	Ref Ref
	// Annotations holds only the annotations that matter to injection.
	Annotations map[string]string
	// Data holds the certificates under each key, and nothing else of the values.
	Data map[string]bundle.Contents

	shared        []*bundle.Contents // keeps the values of Data alive in texts and binaries
	secretName    string             // a Certificate's spec.secretName
	consentAdvice string             // where to add ConsentAnnotation, so that a deploy tool does not remove it
	consentHint   string             // the mistake in an attempt to set ConsentAnnotation
}

// keepAnnotations returns the object's annotations that are listed in names, or begin with AnnotationPrefix.
func keepAnnotations(object metav1.Object, names ...string) map[string]string {
	var kept map[string]string
	for key, value := range object.GetAnnotations() {
		if strings.HasPrefix(key, AnnotationPrefix) || slices.Contains(names, key) {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[key] = value
		}
	}
	return kept
}

// texts and binaries let all the objects that hold the same bundle share one parsed copy of it.
var texts, binaries intern.Table[bundle.Contents]

// addText parses the value under a key.
func (o *Object) addText(key, value string) {
	o.add(key, intern.Of(&texts, value, func() bundle.Contents { return bundle.Parse([]byte(value)) }))
}

// addBinary parses each value of a field that holds bytes by key, such as a Secret's data.
func (o *Object) addBinary(object *unstructured.Unstructured, field string) {
	values, _, _ := unstructured.NestedStringMap(object.Object, field)
	delete(values, corev1.TLSPrivateKeyKey)
	for key, value := range values {
		o.add(key, intern.Of(&binaries, value, func() bundle.Contents {
			data, _ := base64.StdEncoding.DecodeString(value) // The API server encoded it.
			return bundle.Parse(data)
		}))
	}
}

// addBytes parses each value of a Secret's data that has already been decoded from base64.
func (o *Object) addBytes(values map[string][]byte) {
	for key, value := range values {
		if key != corev1.TLSPrivateKeyKey {
			o.add(key, intern.Of(&texts, value, func() bundle.Contents { return bundle.Parse(value) }))
		}
	}
}

func (o *Object) add(key string, contents *bundle.Contents) {
	if o.Data == nil {
		o.Data = map[string]bundle.Contents{}
	}
	o.Data[key] = *contents
	if len(contents.Certificates) > 1 {
		o.shared = append(o.shared, contents)
	}
}

// checkKey refuses a key that cannot or must not be read.
func checkKey(key string) error {
	switch {
	case key == corev1.TLSPrivateKeyKey:
		return Refuse(ReasonInvalidKey, "%sca-key names %s, which holds a private key and is never read", AnnotationPrefix, key).
			WithFix("Name a key that holds certificates, such as ca.crt or tls.crt")
	case len(validation.IsConfigMapKey(key)) > 0:
		return Refuse(ReasonInvalidKey, "%sca-key is %s, which is not a valid key", AnnotationPrefix, text.Quote(key)).
			WithFix("Name one key of the Secret or ConfigMap, or remove the annotation to read ca.crt")
	}
	return nil
}

// caUnderKey returns the CA under a key of a Secret or ConfigMap.
func (o *Object) caUnderKey(key string) (CA, error) {
	if contents, ok := o.Data[key]; ok {
		return CA{Contents: contents, Origin: "key " + text.Quote(key) + " of " + o.Ref.String(), Holder: o, Field: []string{"data", key}}, nil
	}

	refusal := Refuse(ReasonKeyMissing, "%s has no key %q", o.Ref, key)
	fix := "Put the CA under that key"
	if _, issued := o.Data[corev1.TLSCertKey]; issued && key == corev1.ServiceAccountRootCAKey {
		refusal.Cause += ", as with ACME issuers and others that do not publish their CA"
		fix = "Use an issuer that publishes its CA, such as a CA issuer or a SelfSigned issuer"
	}
	candidates := slices.DeleteFunc(slices.Sorted(maps.Keys(o.Data)), func(key string) bool { return len(o.Data[key].Certificates) == 0 })
	if len(candidates) == 0 {
		return CA{}, refusal.WithFix("%s", fix).withKubectl("edit", "-n", o.Ref.Namespace, o.Ref.Resource.Resource+"/"+o.Ref.Name)
	}
	return CA{}, refusal.WithFix("%s, or set %sca-key on the target to a key that holds certificates: %s",
		fix, AnnotationPrefix, text.List(candidates))
}
