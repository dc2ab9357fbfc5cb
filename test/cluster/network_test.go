//go:build cluster

package cluster

import (
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// drop adds a firewall rule for the API server's packets. The rule lasts until the test ends or the returned function is
// called.
func (e env) drop(matches ...string) (lift func()) {
	e.Helper()
	table := "inet " + uniqueName()
	lift = sync.OnceFunc(func() { e.run("nft", "delete table "+table) })
	e.run("nft", "add table "+table+"; add chain "+table+" out { type filter hook output priority 0; }")
	e.Cleanup(lift)
	for _, match := range matches {
		e.run("nft", "add rule "+table+" out "+match+" drop")
	}
	return lift
}

// address returns an nft match for the app's Pod.
func (a *app) address() string {
	return "ip daddr " + a.run("kubectl", "get", "pods", "-n", a.name, "-o", "jsonpath={.items[0].status.podIP}")
}

// testNetwork drops the API server's packets in each way. Other Pods run beside the app, to show what the API server still
// reaches.
func testNetwork(e env) {
	e.skipUnless(*nft, "-nft")
	neighbour, onHost := e.newApp("-listen=:7443"), e.newApp("-listen=:7443")
	for _, a := range []*app{neighbour, onHost} {
		a.pod().HostNetwork, a.pod().Containers[0].Ports = a == onHost, []corev1.ContainerPort{{ContainerPort: 7443}}
		a.deploy().must(a.client.Delete(a.Context(), a.target))
	}
	step := func(name string, test func(*app)) {
		e.Run(name, func(t *testing.T) {
			a := e.on(t).newApp()
			a.entry().TimeoutSeconds = new(int32(3))
			a.deploy().expectCallsPass()
			test(a)
		})
	}
	const lost = "failed calling webhook"

	step("a firewall on the port", func(a *app) {
		a.drop(a.address() + " tcp dport 8443")
		a.expectCallsFail(lost)
		a.expectStatus(1, "is behind a firewall", "port 8443")
	})

	step("a NetworkPolicy", func(a *app) {
		a.create(&networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: a.name, Name: "default-deny"}})
		lift := a.drop(a.address()) // The network plugin may enforce none.
		a.expectCallsFail(lost)
		a.runFix(a.expectStatus(1, "by the NetworkPolicy default-deny"))
		a.expectStatus(1, "no NetworkPolicy is in the way")
		lift()
		a.expectCallsPass()
	})

	step("the cluster IP", func(a *app) {
		a.drop("ct original ip daddr " + a.service.Spec.ClusterIP)
		a.expectStatus(1, "CallsFailing", "cluster IP")
	})

	step("a tunnel", func(a *app) {
		a.drop(a.address(), neighbour.address(), "tcp dport { 7443, 10250 }")
		a.expectCallsFail(lost)
		a.expectStatus(1, "the API server's tunnel")
	})

	step("an overlay", func(a *app) {
		a.drop(a.address(), neighbour.address())
		a.expectCallsFail(lost)
		a.runFix(a.expectStatus(1, "is in an overlay network"))
		a.expectCallsPass()
	})
}
