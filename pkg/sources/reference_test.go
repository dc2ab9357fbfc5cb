package sources_test

import (
	"strings"
	"testing"

	"github.com/cainjector/cainjector/internal/text"

	"k8s.io/apimachinery/pkg/fields"

	"github.com/cainjector/cainjector/pkg/sources"
)

var widgets = &sources.Resource{Kind: "Widget"}

var references = map[string]string{
	"ns/name":      "Widget ns/name",
	" ns / a.b-c ": "Widget ns/a.b-c",

	"name":  "the namespace is missing. Write <namespace>/name",
	"/name": "the namespace is missing",

	"$(CERTIFICATE_NAMESPACE)/$(CERTIFICATE_NAME)": "never substituted",
	"CERTIFICATE_NAMESPACE/CERTIFICATE_NAME":       "never substituted",
	"${NAMESPACE}/serving":                         "never substituted",
	"{{ .Release.Namespace }}/serving":             "never substituted",

	"":           "not a valid reference",
	"ns/":        "not a valid reference",
	"ns/a/b":     "not a valid reference",
	"ns/..":      "not a valid reference",
	"ns/Name":    "not a valid reference",
	"ns/a,b!=\n": `"ns/a,b!=\n", which is not a valid reference`,
}

func TestParseRef(t *testing.T) {
	for value, want := range references {
		var got string
		if ref, err := sources.ParseRef(widgets, "key", value); err != nil {
			got = err.Error()
		} else {
			got = ref.String()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q gives %q, want %q", value, got, want)
		}
	}
}

// FuzzParseRef checks that a reference is safe in a path and a selector, and a refusal in a terminal.
func FuzzParseRef(f *testing.F) {
	for value := range references {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		ref, err := sources.ParseRef(widgets, "key", value)
		if err != nil {
			if refusal := sources.AsRefusal(err); refusal == nil || refusal.Fix == "" || text.Printable(err.Error()) != err.Error() || len(err.Error()) > 1024 {
				t.Errorf("a poor refusal: %q", err)
			}
			return
		}
		for _, part := range []string{ref.Namespace, ref.Name} {
			if strings.Trim(part, ".") == "" || strings.ContainsAny(part, "/%?") || fields.EscapeValue(part) != part {
				t.Errorf("%q was accepted", part)
			}
		}
	})
}
