package target

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestDeclarationMistakes(t *testing.T) {
	for declared, want := range map[string]string{
		`{resource: secrets, fields: [data.ca]}`:       "secrets cannot be a kind",
		`{resource: Widgets.example.com, fields: [a]}`: "in lower case",
		`{fields: [a]}`: "resource must be",
		`{resource: apiservices.apiregistration.k8s.io, fields: [a]}`: "built in",
		`{resource: a.b}`: "at least one path",
		`{resource: a.b, fields: [a], encoding: der}`:                    "base64 or pem",
		`{resource: a.b, fields: [a], selector: "a in b"}`:               `selector "a in b"`,
		`{resource: a.b, fields: [""]}`:                                  "cannot read it",
		`{resource: a.b, fields: ["hooks[0].ca"]}`:                       `cannot read it from "[0].ca" on`,
		`{resource: a.b, fields: ["hooks[*]"]}`:                          "must end in a key",
		`{resource: a.b, fields: [metadata.annotations.ca]}`:             "metadata cannot hold a CA",
		`{resource: a.b, fields: [spec.ca, 'spec["ca"].more']}`:          "overlaps",
		`{resource: configmaps, fields: [data.ca.crt], encoding: pem}`:   `data["ca.crt"]`,
		`{resource: configmaps, fields: ['data["ca.crt"]', data.other]}`: "",
	} {
		var declaration Declaration
		if err := yaml.UnmarshalStrict([]byte(declared), &declaration); err != nil {
			t.Fatal(err)
		}
		if _, err := declaration.Kind(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", declared, err, want)
		}
	}
}

func TestPathsFindOnlyExistingParents(t *testing.T) {
	var object map[string]any
	if err := yaml.Unmarshal([]byte(`{spec: {a/b: {}, text: x, hooks: [{config: {}}, {}, 7, {config: {ca: x}}]}}`), &object); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		`spec.ca`:                 "/spec/ca",
		`.spec['a/b']["c~d.crt"]`: "/spec/a~1b/c~0d.crt",
		`spec.hooks[*].config.ca`: "/spec/hooks/0/config/ca /spec/hooks/3/config/ca",
		`spec.absent.ca`:          "",
		`spec.text.ca`:            "",
		`spec.hooks.ca`:           "",
		`spec[*].ca`:              "",
	} {
		path, err := parsePath(text)
		if err != nil {
			t.Fatal(err)
		}
		var pointers []string
		for _, place := range path.find(object) {
			pointers = append(pointers, place.pointer)
		}
		if got := strings.Join(pointers, " "); got != want {
			t.Errorf("%s finds %q, want %q", text, got, want)
		}
	}
}
