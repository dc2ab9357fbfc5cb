package manifest_test

import (
	"fmt"
	mathrand "math/rand/v2"
	"strings"
	"testing"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/internal/lint/manifest"
)

// summarize gives each object's name and the line of its metadata.name, or the error.
func summarize(text string) string {
	objects, _, err := manifest.Read("f", strings.NewReader(text), func(*manifest.Object) bool { return true })
	if err != nil {
		return err.Error()
	}
	var found []string
	for _, o := range objects {
		found = append(found, fmt.Sprint(o.GetName(), "@", o.Line("/metadata/name")))
	}
	return strings.Join(found, " ")
}

func TestRead(t *testing.T) {
	service := func(name string) string { return "apiVersion: v1\nkind: Service\nmetadata:\n  name: " + name + "\n" }
	asJSON := func(name string) string {
		return "{\n\t\"apiVersion\": \"v1\", \"kind\": \"Service\", \"x\": \"\\ud83d\\ude00\",\n\t\"metadata\": {\"name\": \"" + name + "\"}\n}\n"
	}
	levels := []string{"a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"}
	for i := range 9 {
		levels = append(levels, fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 10)))
	}
	bomb := strings.Join(levels, "")

	for name, c := range map[string]struct{ text, want string }{
		"nothing":                {"", "f: the file is empty"},
		"several documents":      {"---\n# empty\n---\n" + service("a") + "--- # next\n" + service("b") + "...\n---", "a@7 b@12"},
		"CRLF and a mark":        {"\ufeff" + strings.ReplaceAll(service("a")+"---\n"+service("b"), "\n", "\r\n"), "a@4 b@9"},
		"a directive":            {"%YAML 1.1\n---\n" + service("a"), "a@6"},
		"a separator in a value": {service("a") + "data: |\n  ---\n  text\n", "a@4"},
		"a key given twice":      {service("a") + "  name: b\n", "b@5"},
		"a list with anchors":    {"kind: List\nitems:\n- &s {apiVersion: v1, kind: Service, metadata: {name: a}}\n- <<: *s\n  metadata: {name: b}\n", "a@3 b@5"},
		"a stream of JSON":       {asJSON("a") + asJSON("b"), "a@3 b@7"},
		"flow style":             {"{apiVersion: v1, kind: Service, metadata: {name: a}}", "a@1"},
		"other YAML":             {"replicas: 2\n---\n- a\n---\ntext", ""},
		"a template as a value":  {service("a") + "data: '{{ .Values.x }}'\n", "a@4"},

		"a JSON array":              {"[\n" + asJSON("a") + "," + asJSON("b") + "]", "a@4 b@8"},
		"a mark before a separator": {service("a") + "\ufeff---\n" + service("b"), "a@4 b@9"},
		"no apiVersion":             {"kind: Service\nmetadata: {name: a}", "f:1: the object has no apiVersion"},
		"aliases in many documents": {strings.Repeat(strings.Join(levels[:3], "")+"b: [*a2, *a2]\n---\n", 1000), "f:1369: the document's aliases expand"},
		"too many values":           {service("a") + "x: [" + strings.Repeat("0,", 2_000_000) + "]", "f:1: the document has more than"},
		"a mistake":                 {service("a") + "---\na: b\nc: d: e\n", "f:7: this is not valid YAML or JSON"},
		"JSON that is cut short":    {asJSON("a")[:40], "f:2: this is not valid"},
		"a template":                {service("a") + "---\n{{- if .Values.x }}\na: b\n{{- end }}", "f:6: this is a Helm template"},
		"a template that parses":    {service("{{ .Release.Name }}"), "f:4: this is a Helm template"},
		"too many aliases":          {bomb, "f:4: the document's aliases expand"},
		"an alias of itself":        {"a: &a [*a]", "f:1: the document's aliases expand"},
	} {
		if got := summarize(c.text); got != c.want && (!strings.HasPrefix(c.want, "f:") || !strings.HasPrefix(got, c.want)) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestReadRefusesEndlessInput(t *testing.T) {
	if _, _, err := manifest.Read("f", mathrand.NewChaCha8([32]byte{}), nil); err == nil || !strings.Contains(err.Error(), "64 MiB") {
		t.Errorf("got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add("kind: List\nitems:\n- &s {apiVersion: v1, kind: Service, metadata: {name: a}}\n- <<: [*s]\n---\n{\"a\": [1]}")
	f.Fuzz(func(t *testing.T, text string) {
		if _, _, err := manifest.Read("f", strings.NewReader(text), func(o *manifest.Object) bool { return o.Line("/metadata/0") > 0 }); err != nil && !errors.Is(err, manifest.ErrEmpty) && !errors.As(err, new(*manifest.Error)) {
			t.Errorf("%v names no file", err)
		}
	})
}
