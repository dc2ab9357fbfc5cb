package manifest_test

import (
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/cainjector/cainjector/internal/lint/manifest"
)

// asKubectl decodes a file with the two decoders that kubectl's resource builder chains.
func asKubectl(t *testing.T, text string) (objects []map[string]any) {
	t.Helper()
	decoder := utilyaml.NewYAMLOrJSONDecoder(strings.NewReader(text), 4096)
	for {
		var raw runtime.RawExtension
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return objects
		} else if err != nil {
			t.Fatal(err)
		}
		if len(raw.Raw) == 0 {
			continue
		}
		decoded, _, err := unstructured.UnstructuredJSONScheme.Decode(raw.Raw, nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		switch decoded := decoded.(type) {
		case *unstructured.UnstructuredList:
			for _, item := range decoded.Items {
				objects = append(objects, item.Object)
			}
		case *unstructured.Unstructured:
			objects = append(objects, decoded.Object)
		}
	}
}

func TestTheSameBytesGiveTheSameObjectsAsInKubectl(t *testing.T) {
	const service = "apiVersion: v1\nkind: Service\nmetadata: {name: a}\n"
	for name, text := range map[string]string{
		"a mark after a separator": service + "---\n\ufeff" + service,
		"items that name no kind":  "apiVersion: v1\nkind: ServiceList\nitems:\n- metadata: {name: a}\n",
		"the same as JSON":         `{"apiVersion":"v1","kind":"ServiceList","items":[{"metadata":{"name":"a"}}]}`,
		"YAML 1.1's scalars":       service + "spec: {a: yes, b: Off, c: 0o17, d: 017, e: 1e3, f: 1.5, g: ~, h: 2020-01-01, 1: 1_000, y: !!binary aGk=}\n",
		"a merge key that is last": service + "base: &b {port: 1}\nspec:\n  port: 2\n  <<: *b\n",
		"a key given twice":        service + "metadata: {name: b}\n",
		"keys in another case":     service + "Kind: Pod\nItems: []\n",
	} {
		t.Run(name, func(t *testing.T) {
			var got []map[string]any
			for _, o := range readAll(t, text) {
				got = append(got, o.Object)
			}
			if diff := cmp.Diff(asKubectl(t, text), got); diff != "" || len(got) == 0 {
				t.Errorf("-kubectl +ours:\n%s", diff)
			}
		})
	}
}

func readAll(t *testing.T, text string) []*manifest.Object {
	t.Helper()
	objects, _, err := manifest.Read("f", strings.NewReader(text), func(*manifest.Object) bool { return true })
	if err != nil {
		t.Fatal(err)
	}
	return objects
}
