//go:build cluster

package cluster

import "github.com/cainjector/cainjector/test/internal/fixture"

// testRealCalls is about webhooks that pass our own review, and not real requests.
func testRealCalls(e env) {
	serving := func(e env, path string, timeout int32) *app {
		a := e.newApp()
		a.entry().ClientConfig.Service.Path, a.entry().TimeoutSeconds = &path, &timeout
		return a
	}

	e.parallel("a handler that panics on real objects", func(e env) {
		a := serving(e, "/panic-if-real", 10).deploy()
		a.expectCallsFail("failed calling webhook")
		a.expectStatus(0, "Warning (AllCallsFailed)", "1 had failed calls")
		a.keepCalling()
		a.expectStatus(1, "CallsFailing", "while this ran")
	})

	e.parallel("a controller's Event quotes the error", func(e env) {
		a := serving(e, "/panic-if-real", 10)
		a.entry().Rules = append(a.entry().Rules, fixture.Rules("", "pods")...)
		a.deploy().expectCallsFail("failed calling webhook")
		a.create(a.newDeployment("worker", "-idle"))
		a.expectStatus(1, "CallsFailing", "An Event of ReplicaSet "+a.name+"/worker")
	})

	e.parallel("real requests outlast the timeout", func(e env) {
		a := serving(e, "/slow-if-real", 2).deploy()
		a.expectCallsFail("failed calling webhook")
		a.keepCalling()
		a.runFix(a.expectStatus(1, "CallsFailing", "timeoutSeconds"))
		a.eventually(func() error { return a.call(a.Context()) })
	})

	e.parallel("a review comes close to it", func(e env) {
		a := serving(e, "/slow", 3).deploy()
		a.runFix(a.expectStatus(0, "Warning (CloseToTimeout)", "of its 3s"))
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
		a.runFix(a.expectCommand([]string{"status", crd.Name}, 1, "The object odd cannot be converted to v2"))
		a.must(a.client.Delete(a.Context(), odd))
		a.expectCommand([]string{"status", crd.Name}, 0)
	})
}
