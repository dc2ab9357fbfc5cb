package workload

import (
	"fmt"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestReferences(t *testing.T) {
	const mounting = "containers: [{volumeMounts: [{name: v}]}], "
	for spec, want := range map[string]string{
		"serviceAccountName: default":                "[]",
		"serviceAccountName: a":                      "[ServiceAccount shop/a]",
		"priorityClassName: a, runtimeClassName: b":  "[PriorityClass a RuntimeClass b]",
		"volumes: [{name: v, configMap: {name: a}}]": "[]",
		"imagePullSecrets: [{name: a}]":              "[]",
		"initContainers: [{envFrom: [{secretRef: {name: a}}, {configMapRef: {name: b, optional: true}}]}]":     "[Secret shop/a]",
		"containers: [{env: [{value: a}, {valueFrom: {configMapKeyRef: {name: a}}}]}]":                         "[ConfigMap shop/a]",
		mounting + "volumes: [{name: v, secret: {secretName: a}}]":                                             "[Secret shop/a]",
		mounting + "volumes: [{name: v, secret: {secretName: a, optional: true}}]":                             "[]",
		mounting + "volumes: [{name: v, persistentVolumeClaim: {claimName: a}}]":                               "[PersistentVolumeClaim shop/a]",
		mounting + "volumes: [{name: v, projected: {sources: [{secret: {name: a}}, {configMap: {name: b}}]}}]": "[Secret shop/a ConfigMap shop/b]",
	} {
		data, err := yaml.YAMLToJSON([]byte("{metadata: {namespace: shop}, spec: {template: {spec: {" + spec + "}}}}"))
		if err != nil {
			t.Fatal(err)
		}
		w, err := Decode(Deployment, data)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(w.References()); got != want {
			t.Errorf("%s: got %s", spec, got)
		}
	}
}
