package e2e

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/internal/webhook"
	"github.com/cainjector/cainjector/test/pki"
)

// guardEach returns a configuration with an entry for each of some resources, named after it.
func guardEach(url string, operation admissionv1.OperationType, resources ...string) *admissionv1.ValidatingWebhookConfiguration {
	target := fixture.Guard(strings.ToLower(string(operation)), url, nil)
	template := target.Webhooks[0]
	target.Webhooks, template.NamespaceSelector = nil, &metav1.LabelSelector{MatchLabels: map[string]string{"guarded": "true"}}
	template.ObjectSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "team", Operator: metav1.LabelSelectorOpExists}}}
	for _, name := range resources {
		resource := schema.ParseGroupResource(name)
		template.Name = strings.ReplaceAll(name, "/", "-") + "." + target.Name + ".example.com"
		template.Rules = fixture.Rules(resource.Group, resource.Resource)
		template.Rules[0].Operations = []admissionv1.OperationType{operation}
		target.Webhooks = append(target.Webhooks, template)
	}
	return target
}

// The API server calls a validating webhook only for a valid object, so each call that passes shows that the generated
// object was valid.
func TestRealCallsReachEachResourceAndStoreNothing(t *testing.T) {
	s := newSuite(t, nil)
	ca := pki.NewCA("ca")
	server := webhook.Start(ca.Issue("127.0.0.1"))
	s.Cleanup(server.Close)
	namespace, team := fixture.Namespace("guarded"), map[string]string{"team": "a"}
	namespace.Labels = map[string]string{"guarded": "true", "pod-security.kubernetes.io/enforce": "restricted"}
	secret, settings := fixture.Secret("guarded", "password", "hunter2pass"), fixture.ConfigMap("guarded", "settings", "a")
	secret.Labels, settings.Labels = team, team
	crd := fixture.CRD("widgets", "example.org", "Widget", apiextensionsv1.NamespaceScoped, "v1")
	s.must(yaml.Unmarshal([]byte(demandingSchema), &crd.Spec.Versions[0].Schema))
	s.create(namespace, secret, settings, crd)

	created := []string{
		"configmaps", "serviceaccounts", "pods", "deployments.apps", "statefulsets.apps", "daemonsets.apps", "replicasets.apps", "jobs.batch",
		"cronjobs.batch", "services", "ingresses.networking.k8s.io", "networkpolicies.networking.k8s.io", "persistentvolumeclaims",
		"poddisruptionbudgets.policy", "horizontalpodautoscalers.autoscaling", "leases.coordination.k8s.io", "roles.rbac.authorization.k8s.io",
		"rolebindings.rbac.authorization.k8s.io", "namespaces", "secrets", "widgets.example.org",
	}
	url := server.URL + "/admit"
	s.create(fixture.Holding(guardEach(url, admissionv1.Create, created...), ca.PEM()), fixture.Holding(guardEach(url, admissionv1.Update, "configmaps"), ca.PEM()),
		fixture.Holding(guardEach(url, admissionv1.Delete, "configmaps"), ca.PEM()))
	user := s.user(cluster.Almighty)
	writes := func() []cluster.Request {
		return s.requests(user, func(r cluster.Request) bool { return !r.Reads() && r.Object.Resource != "selfsubjectaccessreviews" })
	}
	s.status(0, "--kubeconfig", user.Kubeconfig, "--call=false")
	s.must(unless(len(writes()) == 0 && server.Admitted.Load() == 0, "--call=false has sent %v", writes()))

	requests := map[string]string{}
	s.eventually(func() (err error) { // A configuration takes a moment to be in force, and a CRD to be served.
		for _, status := range s.statuses(0, "--kubeconfig", user.Kubeconfig) {
			for _, call := range status.Calls {
				requests[call.Webhook] = call.Request
				err = cmp.Or(err, unless((call.Result == "Passed") == (status.Name != "delete"), "%+v: %v", call, status.Findings))
			}
		}
		return err
	})
	for entry, want := range map[string]string{
		"configmaps.update": "UPDATE of configmaps guarded/settings",
		"configmaps.create": "CREATE of configmaps guarded/settings",
		"secrets.create":    "CREATE of secrets guarded/cainjector-dry-run",
		"configmaps.delete": "",
	} {
		s.must(unless(requests[entry+".example.com"] == want, "the request for %s is %q", entry, requests[entry+".example.com"]))
	}
	s.must(unless(len(writes()) > len(created), "the audit log has only %v", writes()))
	for _, r := range writes() {
		s.must(unless((r.Verb == "create" || r.Verb == "patch") && strings.Contains(r.URI, "dryRun=All"), "the audit log has %+v", r))
	}
	read := s.requests(user, func(r cluster.Request) bool { return r.Object.Resource == "secrets" && r.Reads() })
	s.must(unless(len(read) == 0, "Secrets were read: %v", read))
	s.expectUntouched(settings)
}

const demandingSchema = `
openAPIV3Schema:
  type: object
  properties:
    spec:
      type: object
      required: [mode, interval, since, size, port, parts, enabled, name]
      oneOf: [{required: [inline]}, {required: [reference]}]
      properties:
        mode: {type: string, enum: [Fast, Safe]}
        interval: {type: string, pattern: "^[0-9]+(s|m|h)$"}
        since: {type: string, format: date-time}
        size: {type: integer, minimum: 3}
        port: {x-kubernetes-int-or-string: true}
        parts: {type: array, minItems: 1, items: {type: object, required: [id], properties: {id: {type: string, maxLength: 4}}}}
        enabled: {type: boolean, default: true}
        name: {type: string, minLength: 30}
        inline: {type: object}
        reference: {type: string}
`

func TestTheAPIServersOwnCounts(t *testing.T) {
	s := newSuite(t, nil)
	ca := pki.NewCA("ca")
	server := webhook.Start(ca.Issue("127.0.0.1"))
	s.Cleanup(server.Close)
	target := fixture.Holding(fixture.Guard(s.name, server.URL+"/absent", nil), ca.PEM())
	target.Webhooks = append(target.Webhooks, target.Webhooks[0])
	target.Webhooks[0].Name, target.Webhooks[1].Name, target.Webhooks[1].FailurePolicy = "closed.example.com", "open.example.com", new(admissionv1.Ignore)
	target.Webhooks[0].ClientConfig.URL = new(fixture.Nowhere)
	crd := fixture.Converting("counted", nil)
	s.create(target, crd)

	// The alerts are tested on these series.
	fixtures, err := os.ReadFile(cluster.Path("test", "alerts", "alerts_test.yaml"))
	s.must(err)
	series := regexp.MustCompile(`apiserver_\w+\{[^}]*\}`).FindAllString(string(fixtures), -1)
	s.must(unless(len(series) == 3, "the alerts' tests have the series %v", series))
	s.eventually(func() error {
		_ = s.admit(s.Context())
		_ = s.cluster.Create(s.Context(), fixture.Object("counted.example.org/v2", "Widget", "", "a", map[string]any{}))
		// Older API servers give a failed call another code, which no alert asks for.
		page := strings.ReplaceAll(s.run("kubectl", "get", "--raw", "/metrics"), `rejection_code="400"`, `rejection_code="503"`)
		missing := slices.DeleteFunc(slices.Clone(series), func(name string) bool {
			return strings.Contains(page, name) || strings.Contains(name, "conversion") && !isAtLeast(t, 28)
		})
		return unless(len(missing) == 0, "it lacks %v among\n%s", missing, regexp.MustCompile(`(?m)^apiserver_(admission_webhook|crd_conversion_webhook).*count\{.*`).FindAllString(page, -1))
	})

	status := s.statuses(1, "open.example.com")[0]
	s.must(unless(len(status.Calls) == 2 && status.Calls[1].Failed > 0 && status.Calls[1].Failed == status.Calls[1].Total, "the counts are %+v", status.Calls))
}
