package sources

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/cainjector/cainjector/test/pki"
)

func TestOnlyCertificatesAreKeptOfASecret(t *testing.T) {
	ca := pki.NewCA("ca")
	encode := func(value string) string { return base64.StdEncoding.EncodeToString([]byte(value)) }
	secret := &unstructured.Unstructured{Object: map[string]any{"data": map[string]any{
		"ca.crt": encode(ca.PEM() + ca.KeyPEM()), "tls.key": encode(ca.KeyPEM() + ca.PEM()), "password": encode("hunter2"),
	}}}
	secret.SetAnnotations(map[string]string{ConsentAnnotation: "true", "kubectl.kubernetes.io/last-applied-configuration": "hunter2"})

	kept := secrets.Reduce(secret)
	if _, ok := kept.Data["tls.key"]; ok || string(kept.Data["ca.crt"].Certificates.PEM()) != ca.PEM() {
		t.Errorf("kept %v", kept.Data)
	}
	if dump := fmt.Sprint(kept); strings.Contains(dump, "hunter2") {
		t.Errorf("kept %s", dump)
	}
}

func TestFailedConsent(t *testing.T) {
	for key, want := range map[string]string{
		"certmanager.k8s.io/allow-direct-injection": "misspelt",
		"cert-manager.io/allow-direct-injections":   "misspelt",
		"cert-manager.io/alow-direct-injection":     "misspelt",
		"allow-direct-injection":                    "misspelt",
		"sidecar.istio.io/inject":                   "",
		ConsentAnnotation:                           "",
	} {
		if got := failedConsent(map[string]string{key: "true"}, nil); !strings.HasSuffix(got, want) || want == "" && got != "" {
			t.Errorf("%s gives %q, want %q", key, got, want)
		}
	}
}
