//go:build cluster

package cluster

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing/fstest"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/internal/webhook"
	"github.com/cainjector/cainjector/test/pki"
)

// consenting returns an injected app that asks to be restarted.
func (e env) consenting(args ...string) *app {
	a := e.newApp(args...)
	a.inject()
	a.target.Annotations["cainjector.dev/restart"] = "true"
	return a
}

// expectRollouts checks how many rollouts the workload has had since it was created.
func (a *app) expectRollouts(want int) {
	a.Helper()
	revisions := strings.Fields(a.run("kubectl", "get", "replicasets,controllerrevisions", "-n", a.name, "-o", "name"))
	a.must(unless(len(revisions) == want+1, "there have been %d rollouts, want %d", len(revisions)-1, want))
}

func (a *app) expectBundle(ca *pki.Pair) {
	a.Helper()
	a.eventually(func() error {
		err := a.refresh(a.target)
		return cmp.Or(err, unless(string(a.entry().ClientConfig.CABundle) == ca.PEM(), "the bundle is not %s alone", ca.Subject))
	})
}

// rotateUnderLoad replaces the CA and the certificate, and expects one rollout, one CA and no failed call.
func (a *app) rotateUnderLoad(meanwhile func()) {
	a.Helper()
	a.expectCallsPass()
	pace := time.NewTicker(100 * time.Millisecond)
	defer pace.Stop()
	calls := webhook.Stream(a.Context(), func(ctx context.Context) error { <-pace.C; return a.call(ctx) })
	defer calls.Stop()
	next := a.rotate()
	a.expectEvent(a.workload, "RestartStarted")
	meanwhile()
	a.expectBundle(next)
	a.expectEvent(a.workload, "RestartSucceeded")
	a.expectEvent(a.target, "RestartSucceeded")
	passed, failures := calls.Stop()
	a.Logf("%d calls passed, and %d failed", passed, len(failures))
	a.must(unless(passed > 0 && len(failures) == 0, "calls failed: %v", failures))
	a.expectRollouts(1)
}

func testRestarts(e env) {
	e.parallel("a server that never reloads is restarted once, and upgrades leave that alone", func(e env) {
		a := e.consenting()
		a.deployment.TypeMeta = metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}
		manifest, err := yaml.Marshal(a.deployment)
		a.must(err)
		chart := a.TempDir()
		a.must(os.CopyFS(chart, fstest.MapFS{
			"Chart.yaml": {Data: []byte("{apiVersion: v2, name: hook, version: 1.0.0}")}, "templates/deployment.yaml": {Data: manifest},
		}))
		a.create(fixture.Namespace(a.name), a.secret, a.service)
		a.run("helm", "install", "hook", chart, "--namespace", a.name, "--wait")
		a.must(a.refresh(a.deployment))
		a.create(a.target)
		a.rotateUnderLoad(func() {})

		a.run("helm", "upgrade", "hook", chart, "--namespace", a.name, "--wait")
		a.run("kubectl", "apply", "--server-side", "-f", filepath.Join(chart, "templates", "deployment.yaml"))
		a.awaitRollout("deployment/hook")
		a.expectRollouts(1)
		a.must(a.refresh(a.deployment))
		a.must(unless(a.deployment.Spec.Template.Annotations["kubectl.kubernetes.io/restartedAt"] != "", "the restart was undone"))
	})

	e.parallel("a StatefulSet is restarted Pod by Pod", func(e env) {
		a := e.consenting()
		a.asStatefulSet(2)
		a.deploy().rotateUnderLoad(func() {})
	})

	e.parallel("a DaemonSet whose calls fail already is restarted", func(e env) {
		a := e.consenting()
		a.asDaemonSet()
		a.deploy().revoke()
		a.expectEvent(a.workload, "RestartSucceeded")
		a.expectCallsPass()
		a.expectRollouts(1)
	})

	e.parallel("a server that reloads is never touched", func(e env) {
		a := e.consenting("-reload").deploy()
		a.expectCallsPass()
		a.expectBundle(a.rotate())
		a.expectRollouts(0)
	})

	e.parallel("one that a restart does not help is not restarted again", func(e env) {
		a := e.consenting("-tls=/copy")
		a.pod().Containers[0].VolumeMounts = append(a.pod().Containers[0].VolumeMounts, corev1.VolumeMount{Name: "copy", MountPath: "/copy"})
		a.pod().Volumes = append(a.pod().Volumes, corev1.Volume{Name: "copy", VolumeSource: corev1.VolumeSource{
			ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "copy"}},
		}})
		a.create(fixture.Namespace(a.name), a.secret, a.service, a.deployment, a.target,
			&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: a.name, Name: "copy"}, BinaryData: a.secret.Data})
		a.expectCallsPass()
		a.rotate()
		a.expectEvent(a.deployment, "RestartFailed")
		a.expectStatus(0, "RestartFailed", "is not repeated")
		a.outlast()
		a.expectRollouts(1)
	})

	e.parallel("no rollout: it would lock itself out", func(e env) {
		a := e.consenting()
		a.entry().Rules = append(a.entry().Rules, fixture.Rules("", "pods")...)
		a.deploy().revoke()
		a.expectStatus(1, "does not restart the Pod", "calls to the webhook fail, and the webhook blocks its own Pods")
		a.outlast()
		a.expectRollouts(0)
	})

	e.parallel("no rollout: one is under way", func(e env) {
		a := e.consenting().deploy()
		a.update(a.deployment, func() { a.pod().NodeSelector = map[string]string{"no": "node"} })
		a.expectHeldBack("is in a rollout")
		a.expectRollouts(1)
	})

	for words, arrange := range map[string]func(*app){
		"has not loaded": func(a *app) { delete(a.target.Annotations, "cainjector.dev/restart"); a.deploy() },
		"is paused":      func(a *app) { a.deploy().update(a.deployment, func() { a.deployment.Spec.Paused = true }) },
		"Recreate would cause": func(a *app) {
			a.deployment.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
			a.deploy()
		},
		"covers every ready": func(a *app) {
			a.deployment.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxUnavailable: new(intstr.FromInt32(1))}
			a.deploy()
		},
		"strategy OnDelete": func(a *app) {
			a.asStatefulSet(2).Spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType
			a.deploy()
		},
		"a single Pod":          func(a *app) { a.asStatefulSet(1); a.deploy() },
		"would cause an outage": func(a *app) { a.asDaemonSet(); a.deploy() },
	} {
		e.parallel("no rollout: "+words, func(e env) {
			a := e.consenting()
			arrange(a)
			a.expectHeldBack(words)
			a.expectRollouts(0)
		})
	}
}

// revoke rotates with no overlap, so that calls to the running Pods fail.
func (a *app) revoke() {
	a.Helper()
	a.expectCallsPass()
	a.rotate()
	a.update(a.target, func() { a.target.Annotations["cainjector.dev/distrust"] = a.ca.Fingerprint() })
	a.expectCallsFail("x509")
}

// expectHeldBack rotates, expects some words from status, and waits until a restart would have begun.
func (a *app) expectHeldBack(words string) {
	a.Helper()
	a.expectCallsPass()
	a.rotate()
	a.expectStatus(0, "ServerCertificateStale", words)
	a.outlast()
}

// outlast returns once the injector has restarted a server that became stale later than this app. The injector restarts the
// server that has been stale longest first.
func (a *app) outlast() {
	later := a.consenting().deploy()
	later.expectCallsPass()
	later.rotate()
	later.expectEvent(later.deployment, "RestartStarted")
}

func testFailover(e env) {
	a := e.consenting()
	a.deployment.Spec.MinReadySeconds = 45 // The rollout outlasts the lease.
	a.deploy().rotateUnderLoad(func() {
		holder := a.run("kubectl", "get", "lease", "-n", e.release, "-o", "jsonpath={.items[0].spec.holderIdentity}")
		pod, _, _ := strings.Cut(holder, "_")
		a.run("kubectl", "delete", "pod", "-n", e.release, pod, "--grace-period=0", "--force")
	})
}
