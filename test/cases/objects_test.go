package cases

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"

	"github.com/pkg/errors"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/cainjector/cainjector/test/pki"
)

// rename puts the run's own name in place of the placeholder.
func (r *run) rename(text string) string {
	return strings.ReplaceAll(text, placeholder, r.own)
}

// render executes a case's file or argument as a template.
func (r *run) render(text string) string {
	parsed, err := template.New(r.name).Funcs(template.FuncMap{
		"pem":         func(name string) string { return r.pair(name).PEM() },
		"der":         func(name string) string { return string(r.pair(name).Raw) },
		"key":         func(name string) string { return r.pair(name).KeyPEM() },
		"fingerprint": func(name string) string { return r.pair(name).Fingerprint() },
		// These two functions return the PEM of a CA with the same name that Go does not accept.
		"withWeakKey":        func(name string) string { return r.pair(name).WithWeakKey() },
		"withNegativeSerial": pki.NegativeSerial,

		"base64":  func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) },
		"quote":   strconv.Quote,
		"replace": func(old, replacement, text string) string { return strings.ReplaceAll(text, old, replacement) },
		"repeat":  func(count int) []struct{} { return make([]struct{}, count) },
		"newCA":   func() string { return pki.NewCA("filler").PEM() },
		"days":    func(days float64) string { return r.inDays(days).UTC().Format(metav1.RFC3339Micro) },
		"now":     func() string { return time.Now().UTC().Format(metav1.RFC3339Micro) },

		// port is the port of the server "url" on 127.0.0.1. Only the API server reaches that server at hiddenPort, and only
		// the command reaches it at blockedPort.
		"port":         func() string { return r.urlPort() },
		"hiddenPort":   func() string { return r.hiddenPort() },
		"blockedPort":  func() string { return r.blockedPort() },
		"requestError": func() string { return fmt.Sprint(r.requestErr) },
	}).Parse(r.rename(text))
	r.must(err)
	var rendered strings.Builder
	r.must(parsed.Execute(&rendered, nil))
	return rendered.String()
}

// renderFile returns "" for a file that does not exist.
func (r *run) renderFile(path string) string {
	data, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		r.must(err)
	}
	return r.render(string(data))
}

// loadObjects reads the bases and then objects.yaml. As in kustomize, a document that names an earlier object patches that
// object.
func (r *run) loadObjects() (objects []*unstructured.Unstructured) {
	var documents []string
	for _, base := range r.Bases {
		data, err := os.ReadFile(filepath.Join("testdata", "bases", base+".yaml"))
		r.must(err)
		documents = append(documents, strings.Split(r.render(string(data)), "\n---\n")...)
	}
	for _, document := range append(documents, strings.Split(r.renderFile(r.path("objects.yaml")), "\n---\n")...) {
		o := &unstructured.Unstructured{}
		r.must(utilyaml.Unmarshal([]byte(document), &o.Object))
		i := slices.IndexFunc(objects, func(other *unstructured.Unstructured) bool {
			return other.GetKind() == o.GetKind() && client.ObjectKeyFromObject(other) == client.ObjectKeyFromObject(o)
		})
		switch {
		case o.Object == nil:
		case o.Object["$patch"] == "delete":
			objects = slices.Delete(objects, i, i+1)
		case i >= 0:
			objects[i] = r.patched(objects[i], o)
		default:
			objects = append(objects, o)
		}
	}
	return objects
}

// patched applies a strategic merge patch, or for a kind that has no Go type here a JSON merge patch.
func (r *run) patched(original, patch *unstructured.Unstructured) *unstructured.Unstructured {
	originalJSON, err := original.MarshalJSON()
	r.must(err)
	patchJSON, err := patch.MarshalJSON()
	r.must(err)
	merged, err := jsonpatch.MergePatch(originalJSON, patchJSON)
	if typed, unknown := scheme.Scheme.New(original.GroupVersionKind()); unknown == nil {
		merged, err = strategicpatch.StrategicMergePatch(originalJSON, patchJSON, typed)
	}
	r.must(err)
	result := &unstructured.Unstructured{}
	r.must(result.UnmarshalJSON(merged))
	return result
}

func (r *run) objectsOf(kinds ...string) []*unstructured.Unstructured {
	return slices.DeleteFunc(slices.Clone(r.objects), func(o *unstructured.Unstructured) bool { return !slices.Contains(kinds, o.GetKind()) })
}

func (r *run) find(kind, name string) *unstructured.Unstructured {
	for _, o := range r.objectsOf(kind) {
		if o.GetName() == name {
			return o
		}
	}
	r.Fatalf("the case has no %s %s", kind, name)
	return nil
}

// manifest returns the objects as the file that check is given.
func (r *run) manifest() string {
	var documents []string
	for _, o := range r.objects {
		document, err := yaml.Marshal(o.Object)
		r.must(err)
		documents = append(documents, string(document))
	}
	return strings.Join(documents, "---\n")
}
