//go:build cluster

package cluster

import (
	"net"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
)

// testColdStarts confirms each verdict of preflight by stopping the Pods. A verdict is about the whole cluster, so the cases
// run one at a time.
func testColdStarts(e env) {
	preflight := []string{"preflight"}
	// stepWith changes the first app before it is deployed.
	stepWith := func(name string, prepare func(*app), test func(a, b *app)) {
		e.Run(name, func(t *testing.T) {
			a, b := e.on(t).newApp(), e.on(t).newApp()
			prepare(a)
			test(a.deploy(), b.deploy())
			a.expectCallsPass()
			b.expectCallsPass()
			a.expectCommand(preflight, 0, "No deadlock was found")
		})
	}
	step := func(name string, test func(a, b *app)) { stepWith(name, func(*app) {}, test) }

	step("one waits for another", func(a, b *app) {
		a.guardPods("", "pods", b.name)
		a.expectCommand(preflight, 0, "Then calls pass to start."+a.name)
		a.stopPods(a, b)
	})

	step("each waits for the other", func(a, b *app) {
		a.guardPods("", "pods", b.name)
		b.guardPods("", "pods", a.name)
		output := a.expectCommand(preflight, 1, "StartupCycle", "start."+a.name, "start."+b.name)
		a.stopPods(a, b)
		a.expectRefusal("", a)
		a.expectRefusal("", b)
		a.expectStatus(1, "are deadlocked", "kubectl patch")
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

	for _, guarded := range []string{"pods", "pods/binding", "pods/status", "serviceaccounts/token", "endpointslices"} {
		step("its own "+guarded, func(a, _ *app) {
			a.guardPods("*", guarded, a.name)
			output := a.expectCommand(preflight, 1, "start."+a.name)
			a.stopPods(a)
			a.expectRefusal(a.refusals(a), a)
			a.expectCallsFail("failed calling webhook")
			a.expectStatus(1, "waits for the webhook start."+a.name)
			a.runFix(output)
		})
	}

	stepWith("the deletion of its StatefulSet's Pods", func(a *app) { a.asStatefulSet(1) }, func(a, _ *app) {
		a.guardPods("", "pods", a.name)
		a.update(a.target, func() { a.guarding().Rules[0].Operations = []admissionv1.OperationType{admissionv1.Delete} })
		output := a.expectCommand(preflight, 1, "the deletion of its old Pods")
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: a.name, Name: "hook-0"}}
		a.must(a.client.SubResource("eviction").Create(a.Context(), pod, &policyv1.Eviction{}))
		a.expectRefusal("", a)
		a.expectStatus(1, "the deletion of its old Pods")
		a.runFix(output)
	})

	step("a URL with its own cluster IP", func(a, _ *app) {
		a.guardPods("", "pods", a.name)
		a.update(a.target, func() {
			a.guarding().ClientConfig.Service, a.guarding().ClientConfig.URL = nil, new("https://"+net.JoinHostPort(a.service.Spec.ClusterIP, "443")+"/admit")
		})
		output := a.expectCommand(preflight, 1, "BlocksOwnPods")
		a.run("kubectl", "delete", "pods", "-n", a.name, "--all", "--grace-period=0", "--force")
		a.expectRefusal("", a)
		a.expectStatus(1, "blocks its own Pods")
		a.runFix(output)
	})

	for _, guarded := range []string{"nodes", "nodes/status"} {
		stepWith("the "+guarded+" of a new pool", func(a *app) { a.skipUnless(*newNodes, "-new-nodes") }, func(a, _ *app) {
			a.guardPods("", guarded, a.name)
			a.update(a.target, func() { a.guarding().Rules[0].Operations = []admissionv1.OperationType{admissionv1.Update} })
			output := a.expectCommand(preflight, 1, "BlocksNodes")
			a.run("kubectl", "scale", "-n", a.name, "deployment/hook", "--replicas=0")
			a.expectCallsFail("failed calling webhook")
			a.replaceNodes()
			a.run("kubectl", "scale", "-n", a.name, "deployment/hook", "--replicas=1")
			a.expectRefusal("", a)
			a.expectStatus(1, "are deadlocked", "Unschedulable")
			a.runFix(output)
		})
	}

	onHost := func(a *app) { a.skipUnless(*nft, "-nft"); a.pod().HostNetwork = true }
	stepWith("kube-proxy, from the host's network", onHost, func(a, b *app) {
		b.deployAgent(func(pod *corev1.PodSpec) { pod.Containers[0].Name = "kube-proxy" })
		a.guardPods("", "pods", b.name)
		a.expectCommand(preflight, 2, "StartupUndecided", "if the API server dials the cluster IP")
		lift := a.drop("ct original ip daddr " + a.service.Spec.ClusterIP) // The rules are lost with the Pod.
		b.run("kubectl", "delete", "pods", "-n", b.name, "-l", "app=agent", "--grace-period=0", "--force")
		a.expectRefusal("", a)
		a.runFix(a.expectStatus(1, "are deadlocked", "the Services' proxy"))
		b.awaitRollout("daemonset/agent")
		lift()
	})

	step("the network plugin", func(a, b *app) {
		// The DaemonSet looks like a network plugin, but does not touch the node's real network.
		b.deployAgent(func(pod *corev1.PodSpec) {
			pod.Volumes[0].VolumeSource = corev1.VolumeSource{
				HostPath: &corev1.HostPathVolumeSource{Path: "/var/lib/cainjector-test/cni/net.d", Type: new(corev1.HostPathDirectoryOrCreate)},
			}
		})
		a.guardPods("", "pods", b.name)
		var output string
		a.eventually(func() error { // Beside the cluster's own plugin, the cycle is undecided.
			output, _ = a.try(cluster.Path("bin", "cainjector"), preflight...)
			return unless(strings.Contains(output, "the network plugin"), "got %s", output)
		})
		a.run("kubectl", "scale", "-n", a.name, "deployment/hook", "--replicas=0")
		a.expectCallsFail("failed calling webhook")
		b.run("kubectl", "delete", "pods", "-n", b.name, "-l", "app=agent")
		a.expectRefusal("", a)
		a.runFix(output)
		b.awaitRollout("daemonset/agent")
		a.run("kubectl", "scale", "-n", a.name, "deployment/hook", "--replicas=1")
	})

	step("its injector", func(a, _ *app) {
		a.update(a.secret, func() { a.secret.Annotations = fixture.Annotations{fixture.Consent: "true"} })
		a.update(a.target, func() { a.target.Annotations = fixture.From(fixture.FromSecret, a.secret) })
		a.guardPods("", "pods", e.release)
		output := a.expectCommand(preflight, 0, "Note (RotationCycle)")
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

	step("timeouts on Pods, which a Service with no endpoint never reaches", func(a, _ *app) {
		slow := fixture.Holding(fixture.Mutating(a.name, nil), a.ca.PEM())
		for i := range slow.Webhooks {
			entry := &slow.Webhooks[i]
			entry.ClientConfig, entry.NamespaceSelector, entry.Rules = *a.entry().ClientConfig.DeepCopy(), a.entry().NamespaceSelector, fixture.Rules("", "pods")
			entry.FailurePolicy, entry.TimeoutSeconds = new(admissionv1.Ignore), new(int32(30))
		}
		a.create(slow)
		a.expectCommand([]string{"preflight", "--strict"}, 0)
		a.stopPods(a)
	})

	step("a Secret that is gone", func(a, b *app) {
		a.guardPods("", "pods", b.name)
		a.must(a.client.Delete(a.Context(), a.secret))
		a.expectCommand(preflight, 1, "without Secret "+a.name+"/tls")
		a.stopPods(a, b)
		a.expectRefusal("", a)
		a.create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: a.name, Name: "tls"}, Data: a.secret.Data})
	})
}
