package e2e

import (
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/pki"
)

// TestBlockingMatchesTheAPIServer compares what check says about a webhook's own Pods with what happens when such a Pod is
// created.
func TestBlockingMatchesTheAPIServer(t *testing.T) {
	s := newSuite(t, nil)
	type entry = admissionv1.ValidatingWebhook
	for name, change := range map[string]func(*entry){
		"pods":            func(*entry) {},
		"everything":      func(e *entry) { e.Rules[0].Resources, e.Rules[0].APIGroups = []string{"*"}, []string{"*"} },
		"any subresource": func(e *entry) { e.Rules[0].Resources = []string{"pods/*"} },
		"one subresource": func(e *entry) { e.Rules[0].Resources = []string{"pods/exec"} },
		"another group":   func(e *entry) { e.Rules[0].APIGroups = []string{"apps"} },
		"updates":         func(e *entry) { e.Rules[0].Operations = []admissionv1.OperationType{admissionv1.Update} },
		"the cluster":     func(e *entry) { e.Rules[0].Scope = new(admissionv1.ClusterScope) },
		"another version, or its equivalent": func(e *entry) {
			e.Rules[0].APIVersions, e.MatchPolicy = []string{"v1beta1"}, new(admissionv1.Equivalent)
		},
		"a condition that holds": func(e *entry) {
			e.MatchConditions = []admissionv1.MatchCondition{{Name: "a", Expression: "request.kind.kind == 'Pod'"}}
		},
		"one that does not": func(e *entry) {
			e.MatchConditions = []admissionv1.MatchCondition{{Name: "a", Expression: "request.operation == 'UPDATE'"}}
		},
		"failing open":     func(e *entry) { e.FailurePolicy = new(admissionv1.Ignore) },
		"other namespaces": func(e *entry) { e.NamespaceSelector.MatchLabels[corev1.LabelMetadataName] = "elsewhere" },
	} {
		s.parallel(name, func(s *suite) {
			target := fixture.Calling(fixture.Guard(s.name, "", nil), fixture.Service(s.name, "absent"))
			// The second entry shows when the configuration is in force.
			target.Webhooks = append(target.Webhooks, *target.Webhooks[0].DeepCopy())
			target.Webhooks[0].Name, target.Webhooks[0].Rules = "pods.example.com", fixture.Rules("", "pods")
			change(&target.Webhooks[0])
			s.create(target)
			s.eventually(func() error { return unless(s.admit(s.Context()) != nil, "the configuration is not in force yet") })
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: "a"}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "a", Image: "none"}}}}
			err := s.cluster.Create(s.Context(), pod, client.DryRunAll)
			manifest := s.file("target.yaml", s.run("kubectl", "get", "validatingwebhookconfiguration", s.name, "-o", "yaml"))
			said := s.execute(binary(), nil, "check", "-o", "json", manifest).stdout
			s.must(unless(strings.Contains(said, string(finding.BlocksOwnPods)) == (err != nil), "creating a Pod gave %v, and check says:\n%s", err, said))
		})
	}
}

func TestTheAuditFindsAStartupCycle(t *testing.T) {
	s := newSuite(t, nil)

	// Each webhook guards the other's namespace. No Pod is ever created, so neither webhook is called.
	for name, other := range map[string]string{"left": "right", "right": "left"} {
		service, own := fixture.Service(name, "hook"), map[string]string{"app": "hook"}
		service.Spec.Selector = own
		target := fixture.Calling(fixture.Guard(other, "", nil), service)
		target.Name, target.Webhooks[0].Name, target.Webhooks[0].Rules = name, name+".example.com", fixture.Rules("", "pods")
		s.create(fixture.Namespace(name), service, fixture.Holding(target, pki.NewCA("ca").PEM()), &appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "hook"},
			Spec: appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: own}, Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: own}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "a", Image: "none"}}},
			}},
		})
	}

	d := s.start("--audit-interval=300ms")
	s.expectMetric(d, 1, "cainjector_startup_cycle")
	s.expectOutput(d.Process, "StartupCycle")

	s.delete(fixture.Validating("left", nil))
	s.expectNoSeries(d, "cainjector_startup_cycle")
}
