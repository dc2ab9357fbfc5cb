//go:build cluster

package cluster

import (
	"regexp"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/test/internal/cluster"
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

// stopPods ends those of some namespaces at once, as a power failure does. Their controllers make new ones only when all are gone.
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

// expectRefusal waits until the API server has refused requests for want of one of some apps' webhooks.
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

// testColdStarts confirms each verdict of preflight by stopping the Pods. That is about the whole cluster, so the cases take turns.
func testColdStarts(e env) {
	preflight := []string{"preflight"}
	step := func(name string, test func(a, b *app)) {
		e.Run(name, func(t *testing.T) {
			a, b := e.on(t).newApp().deploy(), e.on(t).newApp().deploy()
			test(a, b)
			a.expectCallsPass()
			b.expectCallsPass()
			a.expectCommand(preflight, 0, "would come back")
		})
	}

	step("one waits for another", func(a, b *app) {
		a.guardPods("", "pods", b.name)
		a.expectCommand(preflight, 0, "Then calls pass to start."+a.name, "Note (DrainRisk)", "It has one replica")
		a.stopPods(a, b)
	})

	step("each waits for the other", func(a, b *app) {
		a.guardPods("", "pods", b.name)
		b.guardPods("", "pods", a.name)
		output := a.expectCommand(preflight, 1, "StartupCycle", "start."+a.name, "start."+b.name)
		a.stopPods(a, b)
		a.expectRefusal("", a)
		a.expectRefusal("", b)
		a.expectStatus(1, "A cycle has closed", "kubectl patch")
		a.runFix(output)
	})

	step("a restart is held on a cycle", func(a, b *app) {
		a.update(a.secret, func() { a.secret.Annotations = fixture.Annotations{fixture.Consent: "true"} })
		a.update(a.target, func() {
			a.target.Annotations = fixture.From(fixture.FromSecret, a.secret)
			a.target.Annotations["cainjector.dev/restart"] = "true"
		})
		a.guardPods("", "pods", b.name)
		b.guardPods("", "pods", a.name)
		a.expectHeldBack("is on a cycle with another webhook")
		a.expectRollouts(0)
		a.runFix(a.expectCommand(preflight, 1))
		a.expectEvent(a.deployment, "RestartSucceeded")
	})

	for _, guarded := range []string{"pods", "pods/binding", "pods/status", "endpointslices"} {
		step("its own "+guarded, func(a, _ *app) {
			a.guardPods("*", guarded, a.name)
			output := a.expectCommand(preflight, 1, "start."+a.name)
			a.stopPods(a)
			a.expectRefusal(a.refusals(a), a)
			a.expectCallsFail("failed calling webhook")
			a.runFix(output)
		})
	}

	step("the network plugin", func(a, b *app) {
		// It bears a plugin's marks, and leaves the node's own alone.
		plugin := b.newDeployment("plugin", "-idle").Spec
		pod := &plugin.Template.Spec
		pod.HostNetwork, pod.Volumes[0].VolumeSource = true, corev1.VolumeSource{
			HostPath: &corev1.HostPathVolumeSource{Path: "/var/lib/cainjector-test/cni/net.d", Type: new(corev1.HostPathDirectoryOrCreate)},
		}
		plugin.Template.Labels["app"] = "plugin"
		b.create(&appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: b.name, Name: "plugin"}, Spec: appsv1.DaemonSetSpec{Selector: plugin.Selector, Template: plugin.Template}})
		b.awaitRollout("daemonset/plugin")
		a.guardPods("", "pods", b.name)
		var output string
		a.eventually(func() error { // Beside the cluster's own plugin, the cycle is undecided.
			output, _ = a.try(cluster.Path("bin", "cainjector"), preflight...)
			return unless(strings.Contains(output, "the network plugin"), "got %s", output)
		})
		a.run("kubectl", "scale", "-n", a.name, "deployment/hook", "--replicas=0")
		a.expectCallsFail("failed calling webhook")
		b.run("kubectl", "delete", "pods", "-n", b.name, "-l", "app=plugin")
		a.expectRefusal("", a)
		a.runFix(output)
		b.awaitRollout("daemonset/plugin")
		a.run("kubectl", "scale", "-n", a.name, "deployment/hook", "--replicas=1")
	})

	step("its injector", func(a, _ *app) {
		a.update(a.secret, func() { a.secret.Annotations = fixture.Annotations{fixture.Consent: "true"} })
		a.update(a.target, func() { a.target.Annotations = fixture.From(fixture.FromSecret, a.secret) })
		a.guardPods("", "pods", e.release)
		output := a.expectCommand(preflight, 1, "RotationCycle")
		injector := strings.TrimSpace(a.run("kubectl", "get", "deployments", "-n", e.release, "-o", "name"))
		a.run("kubectl", "scale", "-n", e.release, injector, "--replicas=0")
		a.run("kubectl", "delete", "pods", "-n", e.release, "--all")
		a.rotate()
		a.stopPods(a)
		a.expectCallsFail("unknown authority")
		a.run("kubectl", "scale", "-n", e.release, injector, "--replicas=2")
		a.expectRefusal("", a)
		a.runFix(output)
	})

	step("timeouts that add up", func(a, b *app) {
		slow := fixture.Holding(fixture.Mutating(a.name, nil), a.ca.PEM())
		for i := range slow.Webhooks {
			entry := &slow.Webhooks[i]
			entry.ClientConfig, entry.NamespaceSelector, entry.Rules = *a.entry().ClientConfig.DeepCopy(), b.entry().NamespaceSelector, fixture.Rules("", "pods")
			entry.ClientConfig.Service.Path, entry.FailurePolicy, entry.TimeoutSeconds = new("/hang"), new(admissionv1.Ignore), new(int32(20))
		}
		a.create(slow)
		output := a.expectCommand(preflight, 1, "TimeoutsTooLong", "by 40s")
		create := func() error {
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: b.name, Name: "tried"}, Spec: *b.pod().DeepCopy()}
			return b.client.Create(b.Context(), pod, client.DryRunAll)
		}
		a.eventually(func() error { return unless(create() != nil, "a Pod can be created") })
		a.runFix(output)
		a.eventually(create)
	})
}
