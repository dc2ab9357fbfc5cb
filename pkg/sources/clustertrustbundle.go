package sources

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cainjector/cainjector/internal/text"
)

const trustBundleKey = "trustBundle"

var clusterTrustBundles = &Resource{
	GroupResource: schema.GroupResource{Group: "certificates.k8s.io", Resource: "clustertrustbundles"},
	Kind:          "ClusterTrustBundle",
	Versions:      []string{"v1", "v1beta1", "v1alpha1"},
	Reduce: func(trustBundle *unstructured.Unstructured) Object {
		data, _, _ := unstructured.NestedString(trustBundle.Object, "spec", trustBundleKey)
		object := Object{Annotations: keepAnnotations(trustBundle)}
		object.addText(trustBundleKey, data)
		return object
	},
}

// trustBundleSource reads a ClusterTrustBundle.
type trustBundleSource struct{}

func (trustBundleSource) Info() Info {
	return Info{Name: "clustertrustbundle", Annotation: ClusterTrustBundleAnnotation}
}

func (trustBundleSource) Read(ctx context.Context, objects Getter, request Request) (CA, error) {
	// The name of a signer's bundle has colons, as in example.com:signer:current.
	for part := range strings.SplitSeq(request.Value, ":") {
		if !isName(part) {
			return CA{}, Refuse(ReasonInvalidReference, "%s is %s, which is not a valid name",
				ClusterTrustBundleAnnotation, text.Quote(request.Value)).
				WithFix("Write the name of one ClusterTrustBundle, without a namespace")
		}
	}
	ref := Ref{Resource: clusterTrustBundles, Name: request.Value}
	object, err := objects.Get(ctx, ref)
	if err != nil {
		return CA{}, err
	}
	return CA{Contents: object.Data[trustBundleKey], Origin: ref.String(), Holder: object, Field: []string{"spec", trustBundleKey}}, nil
}
