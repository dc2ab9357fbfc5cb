package sources

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var configMaps = &Resource{
	GroupResource: schema.GroupResource{Resource: "configmaps"},
	Kind:          "ConfigMap",
	Versions:      []string{"v1"},
	Reduce: func(configMap *unstructured.Unstructured) Object {
		object := Object{Annotations: keepAnnotations(configMap)}
		object.addBinary(configMap, "binaryData")
		values, _, _ := unstructured.NestedStringMap(configMap.Object, "data")
		for key, value := range values {
			object.addText(key, value)
		}
		return object
	},
}

// configMapSource reads a ConfigMap. It asks for no consent: a ConfigMap holds nothing secret, and users cannot annotate the
// ConfigMaps that trust-manager and OpenShift write.
type configMapSource struct{}

func (configMapSource) Info() Info {
	return Info{Name: "configmap", Annotation: ConfigMapAnnotation}
}

func (configMapSource) Read(ctx context.Context, objects Getter, request Request) (CA, error) {
	_, configMap, err := get(ctx, objects, configMaps, ConfigMapAnnotation, request)
	if err != nil {
		return CA{}, err
	}
	return configMap.caUnderKey(request.Key)
}
