package target_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
)

func TestAcceptances(t *testing.T) {
	found := finding.New(finding.ServerIsBarePod, "shop/a")
	const webhook, secret = "ValidatingWebhookConfiguration//policy", "Secret/shop/tls"
	for _, c := range []struct {
		item, object string
		want         bool
	}{
		{"NeverStarts", webhook, true},
		{"neverstarts", secret, true},
		{"ServerIsBarePod", webhook, true},
		{"ServerLacksObject", webhook, false},
		{"BundleEmpty", webhook, false},
		{"NeverStarts:vwc/policy", webhook, true},
		{"NeverStarts:ValidatingWebhookConfiguration/pol*", webhook, true},
		{"NeverStarts:*/policy", webhook, true},
		{"NeverStarts:mwc/policy", webhook, false},
		{"NeverStarts:vwc/pol", webhook, false},
		{"NeverStarts:secret/tls", secret, true},
		{"NeverStarts:secret/shop/tls", secret, true},
		{"NeverStarts:secret/other/tls", secret, false},
	} {
		parsed, err := target.ParseAcceptances([]string{c.item})
		parts := strings.Split(c.object, "/")
		if got := parsed.Has(found, parts[0], types.NamespacedName{Namespace: parts[1], Name: parts[2]}); got != c.want || err != nil {
			t.Errorf("%s on %s: got %t (%v)", c.item, c.object, got, err)
		}
	}
	for item, want := range map[string]string{
		"":                       "is not the reason",
		"BundleEmtpy":            "did you mean BundleEmpty?",
		"vwc/policy":             "neither REASON nor",
		"BundleEmpty=vwc/policy": "neither REASON nor",
		"BundleEmpty:policy":     "neither REASON nor",
		"BundleEmpty:vwc/[":      "neither REASON nor",
	} {
		if _, err := target.ParseAcceptances([]string{item}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v", item, err)
		}
	}
}
