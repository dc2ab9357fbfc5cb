package resolve

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

var parser = annotationParser(sources.Builtin(&rest.Config{}, nil))

func annotatedTarget(annotations map[string]string) *target.Target {
	kind := target.BuiltinKind(target.KindValidatingWebhookConfiguration)
	return &target.Target{Kind: kind, Key: types.NamespacedName{Name: "shop"}, Annotations: annotations}
}

func mistakesIn(annotations map[string]string) []*finding.Finding {
	return parser.mistakes(annotatedTarget(annotations), parser.parse(annotations))
}

// summarize describes what annotations select, and the mistakes in them.
func summarize(annotations map[string]string) string {
	var parts []string
	if s := parser.parse(annotations); s.Source != nil {
		parts = append(parts, s.Source.Info().Name, s.Request.Value, s.Request.Key)
	}
	for _, mistake := range mistakesIn(annotations) {
		parts = append(parts, string(mistake.Reason))
	}
	return strings.Join(parts, " ")
}

func TestSelection(t *testing.T) {
	type annotations = map[string]string
	for _, c := range []struct {
		annotations annotations
		want        string
	}{
		{annotations{"example.com/other": "x", "cert-manager.io/issuer": "x"}, ""},
		{annotations{RetainAnnotation: "0s", plan.RetiredAnnotation: "{}", AllowNamespacesAnnotation: "*"}, ""},
		{annotations{sources.APIServerAnnotation: "False"}, ""},
		{annotations{sources.CertificateAnnotation: " a/b ", KeyAnnotation: " tls.crt"}, "certificate a/b tls.crt"},
		{annotations{sources.SecretAnnotation: "s", sources.CertificateAnnotation: "c"}, "secret s ca.crt MultipleSources"},
		{annotations{sources.CertificateAnnotation: "c", sources.APIServerAnnotation: "true"}, "certificate c ca.crt MultipleSources"},
		{annotations{sources.APIServerAnnotation: "true", sources.ConfigMapAnnotation: "m"}, "kubeconfig true ca.crt MultipleSources"},
		{annotations{sources.ConfigMapAnnotation: "m", sources.ClusterTrustBundleAnnotation: "b"}, "configmap m ca.crt MultipleSources"},
		{annotations{sources.APIServerAnnotation: "false", sources.ConfigMapAnnotation: "m"}, "configmap m ca.crt"},
		{annotations{"cainjector.dev/retian": "0s", sources.SecretAnnotation: "s"}, "secret s ca.crt UnknownAnnotation"},
		{annotations{"certmanager.k8s.io/inject-ca-from": "a/b"}, "UnknownAnnotation"},
		{annotations{"certmanager.k8s.io/inject-ca-from": "a/b", sources.CertificateAnnotation: "a/b"}, "certificate a/b ca.crt"},
		{annotations{"certmanager.k8s.io/inject-apiserver-ca": "true", sources.APIServerAnnotation: "true"}, "kubeconfig true ca.crt"},
		{annotations{"certmanager.k8s.io/inject-ca-from": "a/b", sources.SecretAnnotation: "s"}, "secret s ca.crt UnknownAnnotation"},
	} {
		if got := summarize(c.annotations); got != c.want {
			t.Errorf("%v gives %q, want %q", c.annotations, got, c.want)
		}
	}
}

func TestRetentionFor(t *testing.T) {
	annotated := func(value string) map[string]string {
		if value == "" {
			return nil
		}
		return map[string]string{RetainAnnotation: value}
	}
	for _, c := range []struct{ target, holder, want string }{
		{"", "", "2h0m0s, 0 warnings"},
		{"3h", "", "3h0m0s, 0 warnings"},
		{"", "until-expiry", "until-expiry, 0 warnings"},
		{"until-expiry", "0s", "0s, 0 warnings"},
		{"1h", "3h", "1h0m0s, 0 warnings"},
		{"until-unused", "until-expiry", "until-unused, 0 warnings"},
		{"until-unused", "3h", "3h0m0s, 0 warnings"},
		{"soon", "", "until-expiry, 1 warnings"},
		{"soon", "0s", "0s, 1 warnings"},
	} {
		holder := &sources.Object{Ref: sources.Ref{Resource: &sources.Resource{}}, Annotations: annotated(c.holder)}
		r := Resolution{Source: plan.Source{CA: sources.CA{Holder: holder}}}.withRetention(annotated(c.target), bundle.RetainFor(2*time.Hour))
		if got := fmt.Sprintf("%s, %d warnings", r.Policy.Retention, len(r.Warnings)); got != c.want {
			t.Errorf("target %q and holder %q give %s, want %s", c.target, c.holder, got, c.want)
		}
	}
}

// FuzzAnnotations checks that trimming a target's annotations loses no meaning, and that the errors about them are safe to
// print.
func FuzzAnnotations(f *testing.F) {
	f.Add(sources.SecretAnnotation, "a/b", RetainAnnotation, "1h")
	f.Add("certmanager.k8s.io/inject-\x1b", "", plan.RetiredAnnotation, `{"a":"2030-01-02T03:04:05+01:00"}`)
	f.Fuzz(func(t *testing.T, key1, value1, key2, value2 string) {
		annotations := map[string]string{key1: value1, key2: value2}
		asked := summarize(annotations)
		if kept := summarize(parser.keep(annotations)); kept != asked {
			t.Errorf("%q became %q", asked, kept)
		}
		warnings := Resolution{}.withRetention(annotations, bundle.Retention{}).withDistrustOf(annotations, "the target").Warnings
		for _, warning := range append(warnings, mistakesIn(annotations)...) {
			if text.Printable(warning.String()) != warning.String() {
				t.Errorf("%q is not printable", warning)
			}
		}
	})
}
