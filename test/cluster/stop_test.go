//go:build cluster

package cluster

import (
	"regexp"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cainjector/cainjector/test/internal/fixture"
)

// guardPods has the app's webhook guard a resource in some namespaces too, by a second entry.
func (a *app) guardPods(group, resource string, namespaces ...string) {
	entry := *a.entry().DeepCopy()
	entry.Name, entry.Rules, entry.ObjectSelector = "start."+entry.Name, fixture.Rules(group, resource), nil
	entry.Rules[0].Operations, entry.TimeoutSeconds = []admissionv1.OperationType{admissionv1.Create, admissionv1.Update}, new(int32(2))
	entry.NamespaceSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: namespaces},
	}}
	a.update(a.target, func() { a.target.Webhooks = append(a.target.Webhooks, entry) })
}

// stopPods ends the Pods of some namespaces at once, as a power failure does. Their controllers create new Pods only when
// all are gone.
func (e env) stopPods(apps ...*app) {
	for _, a := range apps {
		a.run("kubectl", "scale", "-n", a.name, "deployment/hook", "--replicas=0")
	}
	for _, a := range apps {
		a.run("kubectl", "delete", "pods", "-n", a.name, "--all", "--grace-period=0", "--force") // The kubelet may be unable to report their end.
		a.expectCallsFail("failed calling webhook")
	}
	for _, a := range apps {
		a.run("kubectl", "scale", "-n", a.name, "deployment/hook", "--replicas=1")
	}
}

// expectRefusal waits until the API server has refused requests because it could not call the webhook of one of the apps.
func (e env) expectRefusal(before string, apps ...*app) {
	e.Helper()
	e.eventually(func() error { return unless(e.refusals(apps...) != before, "no request has been refused") })
}

func (e env) refusals(apps ...*app) (series string) {
	page := e.run("kubectl", "get", "--raw", "/metrics")
	for _, a := range apps {
		series += strings.Join(regexp.MustCompile(`(?m)^apiserver_admission_webhook_rejection_count.*"start\.`+a.name+`.*`).FindAllString(page, -1), "")
	}
	return series
}

// guarding returns the entry that guardPods has added.
func (a *app) guarding() *admissionv1.ValidatingWebhook {
	return &a.target.Webhooks[1]
}

// replaceNodes registers each Node anew, as the Nodes of a new pool are. The API server gives each the taint not-ready.
func (e env) replaceNodes() {
	var nodes corev1.NodeList
	e.must(e.client.List(e.Context(), &nodes))
	for _, node := range nodes.Items {
		e.must(e.client.Delete(e.Context(), &node))
		e.must(e.client.Create(e.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels}}))
	}
}

// deployAgent adds an idle DaemonSet on the host network. change can make the DaemonSet look like kube-proxy or a network
// plugin.
func (a *app) deployAgent(change func(*corev1.PodSpec)) {
	spec := a.newDeployment("agent", "-idle").Spec
	spec.Template.Spec.HostNetwork, spec.Template.Labels["app"] = true, "agent"
	change(&spec.Template.Spec)
	a.create(&appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: a.name, Name: "agent"}, Spec: appsv1.DaemonSetSpec{Selector: spec.Selector, Template: spec.Template}})
	a.awaitRollout("daemonset/agent")
}
