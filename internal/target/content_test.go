package target_test

import (
	"encoding/base64"
	"fmt"
	"testing"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/test/pki"
)

// fieldOf returns the first CA field of an object of the built-in kind at an index.
func fieldOf(t *testing.T, kind int, object string) target.Field {
	t.Helper()
	var whole map[string]any
	if err := utiljson.Unmarshal([]byte(object), &whole); err != nil {
		t.Fatal(err)
	}
	return target.ContentOf(target.BuiltinKinds()[kind], whole).Fields[0]
}

func TestWhatAFieldCalls(t *testing.T) {
	entry := func(config, rules string) string {
		return `{"webhooks":[{"clientConfig":` + config + `,"rules":[` + rules + `]}]}`
	}
	crd := func(versions string) string {
		return `{"spec":{"versions":[` + versions + `],"conversion":{"webhook":{"clientConfig":{"url":"https://a"}}}}}`
	}
	for name, c := range map[string]struct {
		kind                 int
		object, server, path string
		called               bool
	}{
		"a Service":             {0, entry(`{"service":{"namespace":"shop","name":"hook","path":"/a b/"}}`, "{}"), "hook.shop.svc:443", "/a%20b", true},
		"a URL":                 {1, entry(`{"url":"https://[::1]:8443/a"}`, "{}"), "[::1]:8443", "/a", true},
		"no rules":              {1, entry(`{"url":"https://a"}`, ""), "a:443", "/", false},
		"the API server itself": {1, entry(`{"service":{"namespace":"default","name":"kubernetes"}}`, "{}"), "kubernetes.default.svc:443", "/", false},
		"one version":           {3, crd(`{"name":"v1"}`), "a:443", "/", false},
		"two versions":          {3, crd(`{"name":"v1"},{"name":"v2"}`), "a:443", "/", true},
	} {
		if f := fieldOf(t, c.kind, c.object); f.Server.String() != c.server || f.Webhook.Path != c.path || f.IsCalled() != c.called {
			t.Errorf("%s: got %s, %s and %t", name, f.Server, f.Webhook.Path, f.IsCalled())
		}
	}
}

func TestWhatAFieldHolds(t *testing.T) {
	ca := pki.NewCA("ca").PEM()
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	for value, want := range map[string]string{
		"":           "0 certificates, empty=true blank=false plain=false",
		encode("\n"): "0 certificates, empty=false blank=true plain=false",
		encode(ca):   "1 certificates, empty=false blank=false plain=false",
		ca:           "0 certificates, empty=false blank=false plain=true",
	} {
		f := fieldOf(t, 2, fmt.Sprintf(`{"spec":{"caBundle":%q}}`, value))
		plain := f.Other != nil && f.Other.Unsupported == target.PlainPEM
		if got := fmt.Sprintf("%d certificates, empty=%t blank=%t plain=%t", len(f.Certificates), f.Empty, f.Blank, plain); got != want {
			t.Errorf("%q: got %s", value, got)
		}
	}
}

func TestExclusions(t *testing.T) {
	for item, want := range map[string]bool{"vwc/gke-*": true, "*/gke-a": true, "ValidatingWebhookConfigurations/gke-a": true, "mwc/*": false, "vwc/gke": false} {
		if parsed, err := target.ParseExclusions([]string{item}); err != nil || parsed.Has(target.BuiltinKinds()[1], "gke-a") != want {
			t.Errorf("%s: want %t (%v)", item, want, err)
		}
	}
}
