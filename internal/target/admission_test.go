package target_test

import (
	"math/rand"
	"reflect"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/randfill"

	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/test/pki"
)

// The daemon decodes a webhook configuration into its type, and check reads it as a map.
func TestAWebhookConfigurationHasTheSameFieldsTypedOrNot(t *testing.T) {
	ca := pki.NewCA("ca").PEM()
	bundles := []string{"", "\n", "junk", ca, ca + pki.NewCA("other").PEM()}
	fill := randfill.New().RandSource(rand.NewSource(1)).NumElements(1, 3).NilChance(0.3).Funcs(
		func(config *admissionv1.WebhookClientConfig, c randfill.Continue) {
			*config = admissionv1.WebhookClientConfig{URL: new("https://example.com:8443/a b/"), CABundle: []byte(bundles[c.Intn(len(bundles))])}
			if c.Bool() {
				config.URL, config.Service = nil, &admissionv1.ServiceReference{Namespace: "a", Name: "b"}
				c.Fill(&config.Service.Path)
				c.Fill(&config.Service.Port)
			}
		},
		func(policy *admissionv1.FailurePolicyType, c randfill.Continue) {
			*policy = []admissionv1.FailurePolicyType{admissionv1.Ignore, admissionv1.Fail}[c.Intn(2)]
		},
	)
	for range 200 {
		mutating, validating := &admissionv1.MutatingWebhookConfiguration{}, &admissionv1.ValidatingWebhookConfiguration{}
		fill.Fill(&mutating.Webhooks)
		fill.Fill(&validating.Webhooks)
		for i, object := range []client.Object{mutating, validating} {
			whole, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
			if err != nil {
				t.Fatal(err)
			}
			kind := target.BuiltinKinds()[i]
			if got, want := target.NewUnmanaged(kind, object).Fields, target.ContentOf(kind, whole).Fields; len(got)+len(want) > 0 && !reflect.DeepEqual(got, want) {
				t.Fatalf("got %+v\nwant %+v", got, want)
			}
		}
	}
}
