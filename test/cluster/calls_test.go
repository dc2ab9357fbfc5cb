//go:build cluster

package cluster

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
)

// testRealCalls covers faults in a webhook's handler, which only a real call shows.
func testRealCalls(e env) {
	serving := func(e env, path string, timeout int32) *app {
		a := e.newApp()
		a.entry().ClientConfig.Service.Path, a.entry().TimeoutSeconds = &path, &timeout
		return a
	}

	e.parallel("a handler that panics, until it is repaired", func(e env) {
		a := serving(e, "/panic", 10).deploy()
		a.expectCallsFail("failed calling webhook")
		failure := a.call(a.Context()).Error()
		a.runFix(a.expectStatus(1, "as it would after a panic"))
		a.update(a.target, func() { a.entry().ClientConfig.Service.Path = new("/admit") })
		a.expectCallsPass()
		a.run(cluster.Path("bin", "cainjector"), "status", a.entry().Name, "--strict")
		a.expectCommand([]string{"status", failure}, 0, "Calls pass now", "was written")
	})

	e.parallel("a handler that panics on other objects than ours", func(e env) {
		a := serving(e, "/panic-for-users", 10).deploy()
		a.expectCallsFail("failed calling webhook")
		a.keepCalling()
		a.expectCommand([]string{"status", a.entry().Name, "--call=false"}, 1, "CallsFailing", "while this command ran")
	})

	e.parallel("a controller's Event quotes the error", func(e env) {
		a := serving(e, "/panic", 10)
		a.entry().Rules = append(a.entry().Rules, fixture.Rules("", "pods")...)
		a.deploy().expectCallsFail("failed calling webhook")
		a.create(a.newDeployment("worker", "-idle"))
		a.expectCommand([]string{"status", a.entry().Name, "--call=false"}, 1, "CallsFailing", "An Event of ReplicaSet "+a.name+"/worker")
	})

	e.parallel("a server that relies on the API server's defaults stays up", func(e env) {
		a := serving(e, "/exit-without-defaults", 10)
		a.entry().Rules, a.deployment.Spec.Replicas = fixture.Rules("batch", "jobs"), new(int32(3))
		a.deploy().expectCommand([]string{"status", a.entry().Name, "-o", "json"}, 0, `"result": "Passed"`)
		restarts := a.run("kubectl", "get", "pods", "-n", a.name, "-o", "jsonpath={..restartCount}")
		a.must(unless(restarts == "0 0 0", "the restarts are %s", restarts))
	})

	e.parallel("a server that is killed for memory on its twelfth call", func(e env) {
		a := serving(e, "/hog-on-twelfth", 10)
		a.pod().Containers[0].Resources.Limits = corev1.ResourceList{"memory": resource.MustParse("32Mi")}
		var failure error
		a.deploy().eventually(func() error { failure = a.call(a.Context()); return unless(failure != nil, "calls pass") })
		output := a.expectCommand([]string{"status", failure.Error()}, 0, "ServerOutOfMemory", "Calls pass now", "OOMKilled", "limit of 32Mi")
		a.must(unless(!strings.Contains(output, "targetPort"), "it blames the port"))
	})

	e.parallel("real requests outlast the timeout", func(e env) {
		a := serving(e, "/slow", 2).deploy()
		a.expectCallsFail("failed calling webhook")
		a.runFix(a.expectStatus(1, "CallsFailing", "timeoutSeconds"))
		a.eventually(func() error { return a.call(a.Context()) })
	})

	e.parallel("a call comes close to it", func(e env) {
		a := serving(e, "/slow", 3).deploy()
		a.runFix(a.expectStatus(0, "Warning (CloseToTimeout)", "of their 3s"))
		a.expectCommand([]string{"status", a.entry().Name, "--strict"}, 0)
	})

	e.parallel("an object that cannot be converted", func(e env) {
		a := e.newApp().deploy()
		crd := a.converting()
		a.create(crd)
		a.eventually(func() error { return a.client.Create(a.Context(), widget(crd, "v1", "plain")) })
		a.expectCommand([]string{"status", crd.Name}, 0, "1 in order")
		odd := widget(crd, "v1", "odd")
		a.create(odd)
		a.runFix(a.expectCommand([]string{"status", crd.Name}, 1, "The object odd cannot be converted"))
		a.must(a.client.Delete(a.Context(), odd))
		a.expectCommand([]string{"status", crd.Name}, 0)
	})
}
