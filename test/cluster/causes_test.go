//go:build cluster

package cluster

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/pki"
)

// testCauses breaks a webhook in each way. Where status prints a command that repairs the fault, testCauses runs the
// command.
func testCauses(e env) {
	const untrusted, noPod = "unknown authority", "failed to call webhook"
	rotateAndTrust := func(a *app) {
		a.deploy().expectCallsPass()
		next := a.rotate()
		a.update(a.target, func() { fixture.Holding(a.target, next.PEM()) })
	}
	for name, c := range map[string]struct {
		arrange func(*app)
		truth   string
		words   []string
		fixable bool
	}{
		"not loaded": {func(a *app) { a.deployment.Spec.Replicas = new(int32(2)); rotateAndTrust(a) }, untrusted, []string{"has not loaded the valid certificate", "The same holds for", "deployment/hook"}, true},
		"mounted by subPath": {func(a *app) {
			a.pod().Containers[0].Args = []string{"-reload"}
			a.pod().Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "tls", MountPath: "/tls/tls.crt", SubPath: "tls.crt"}, {Name: "tls", MountPath: "/tls/tls.key", SubPath: "tls.key"}}
			rotateAndTrust(a)
		}, untrusted, []string{"has not loaded", "subPath"}, true},
		"in a projected volume": {func(a *app) {
			secret := &corev1.SecretProjection{LocalObjectReference: corev1.LocalObjectReference{Name: "tls"}}
			a.pod().Volumes[0].VolumeSource = corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{{Secret: secret}}}}
			rotateAndTrust(a)
		}, untrusted, []string{"has not loaded"}, true},
		"a bundle that Helm made anew": {func(a *app) {
			a.deploy()
			a.must(a.client.Update(a.Context(), fixture.Holding(a.target, pki.NewCA("rendered").PEM()), client.FieldOwner("helm")))
		}, untrusted, []string{"The bundle is wrong", `"helm" wrote the bundle at`, "on each render", "No restart"}, true},
		"a leaf as the bundle": {func(a *app) {
			fixture.Holding(a.target, string(a.secret.Data["tls.crt"]))
			a.deploy().expectCallsPass()
			a.expectStatus(0, "Warning (BundlePinsLeaf)", "inject-ca-from-secret")
			a.update(a.secret, func() { a.secret.Data = a.issue(a.ca) })
			a.run("kubectl", "rollout", "restart", "-n", a.name, "deployment/hook")
			a.awaitRollout("deployment/hook")
		}, untrusted, []string{"the server's previous certificate"}, true},
		"a CA for each replica": {func(a *app) {
			a.deployment.Spec.Replicas, a.pod().Containers[0].Args = new(int32(2)), []string{"-own-ca=" + a.host}
			a.pod().Volumes, a.pod().Containers[0].VolumeMounts = nil, nil
			a.deploy()
		}, untrusted, []string{"makes its own CA", "one Secret"}, false},
		"a selector that is too wide": {func(a *app) {
			a.deploy().create(a.newDeployment("worker", "-idle"))
			a.awaitRollout("deployment/worker")
		}, "connection refused", []string{"too wide", "deployment/worker"}, true},
		"a mesh's sidecar": {func(a *app) {
			a.pod().Containers[0].Name, a.pod().Containers[0].Args = "istio-proxy", []string{"-mesh"}
			a.deploy()
		}, "x509", []string{"sidecar, which answers", "spiffe://"}, true},
		"a rollout that is stuck": {func(a *app) {
			rotateAndTrust(a)
			a.update(a.deployment, func() { a.pod().NodeSelector = map[string]string{"no": "node"} })
		}, untrusted, []string{"old ReplicaSet", "kubectl rollout status"}, false},
		"scaled to 0":    {func(a *app) { a.deployment.Spec.Replicas = new(int32(0)); a.deploy() }, noPod, []string{"is scaled to 0"}, true},
		"no Pod matches": {func(a *app) { a.service.Spec.Selector = map[string]string{"app": "typo"}; a.deploy() }, noPod, []string{"No Pod matches", "app=typo"}, false},
		"pending":        {func(a *app) { a.pod().NodeSelector = map[string]string{"no": "node"}; a.deployUnready() }, noPod, []string{"are pending", "Unschedulable"}, false},
		"crashing":       {func(a *app) { a.pod().Containers[0].Args = []string{"-crash"}; a.deployUnready() }, noPod, []string{"are crashing", "exit code 2", "Log: panic: crashing, as asked"}, false},
		"out of memory": {func(a *app) {
			a.pod().Containers[0].Args, a.pod().Containers[0].Resources.Limits = []string{"-hog"}, corev1.ResourceList{"memory": resource.MustParse("192Mi")}
			a.deployUnready()
		}, noPod, []string{"OOMKilled", "limit of 192Mi"}, true},
		"a failing probe": {func(a *app) {
			get := &corev1.HTTPGetAction{Scheme: corev1.URISchemeHTTPS, Port: intstr.FromInt32(8443), Path: "/readyz"}
			a.pod().Containers[0].ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: get}, PeriodSeconds: 1}
			a.deployUnready()
		}, noPod, []string{"running but not ready", "statuscode: 404"}, false},
		"no image": {func(a *app) {
			a.pod().Containers[0].Image, a.pod().Containers[0].ImagePullPolicy = "absent.invalid/none", corev1.PullNever
			a.deployUnready()
		}, noPod, []string{"are pending", "absent.invalid/none"}, false},
		"a volume that cannot be mounted": {func(a *app) {
			a.pod().Volumes[0].VolumeSource = corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "absent"}}}
			a.deployUnready()
		}, noPod, []string{"are pending", `configmap "absent" not found`}, false},
		"a quota": {func(a *app) {
			quota := &corev1.ResourceQuota{ObjectMeta: a.secret.ObjectMeta, Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{"pods": resource.MustParse("0")}}}
			a.create(fixture.Namespace(a.name), quota, a.secret, a.service, a.deployment, a.target)
		}, noPod, []string{"cannot be created", "quota: tls"}, false},
		"a typo in the selector": {func(a *app) {
			a.service.Spec.Selector = map[string]string{"app": "shop", "component": "hoko"}
			a.deploy()
		},
			noPod, []string{"deployment/hook nearly match"}, true},
		"a port's name that is not declared": {func(a *app) { a.service.Spec.Ports[0].TargetPort = intstr.FromString("web"); a.deploy() },
			noPod, []string{"declare no port by that name"}, false},
		"waiting for its Secret": {func(a *app) { a.secret.Name = "other"; a.deployUnready() }, noPod, []string{"waiting for Secret", "/tls"}, false},
	} {
		e.parallel(name, func(e env) {
			a := e.newApp()
			c.arrange(a)
			a.expectCallsFail(c.truth)
			output := a.expectStatus(1, c.words...)
			if c.fixable {
				a.runFix(output)
				a.expectCallsPass()
				a.expectStatus(0)
			}
		})
	}

	e.parallel("a leftover", func(e env) {
		a := e.newApp()
		a.target.Annotations = fixture.Annotations{"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": "apps"}
		a.create(fixture.Namespace(a.name), a.target)
		a.expectCallsFail("not found")
		a.runFix(a.expectStatus(1, "leftover of the Helm release apps/shop", "no longer check configmaps"))
		a.eventually(func() error { return a.call(a.Context()) })
	})

	e.parallel("a placeholder for the Service", func(e env) {
		a := e.newApp().deploy()
		crd := a.converting()
		crd.Spec.Conversion.Webhook.ClientConfig.Service.Namespace, crd.Spec.Conversion.Webhook.ClientConfig.Service.Name = "system", "webhook-service"
		a.update(a.target, func() { a.entry().Rules = fixture.Rules(crd.Spec.Group, "gadgets") })
		a.create(crd)
		a.eventually(func() error { return a.client.Create(a.Context(), widget(crd, "v1", "a")) })
		a.must(unless(a.refresh(widget(crd, "v2", "a")) != nil, "it is converted"))
		a.runFix(a.expectCommand([]string{"status", crd.Name}, 1, "names the wrong Service", a.name+"/hook"))
		a.eventually(func() error { return a.refresh(widget(crd, "v2", "a")) })
	})

	e.parallel("another webhook is in the way", func(e env) {
		first, a := e.newApp(), e.newApp()
		first.deployment.Spec.Replicas, first.entry().Rules = new(int32(0)), fixture.Rules("", "pods")
		first.entry().NamespaceSelector = a.entry().NamespaceSelector
		first.deploy()
		a.create(fixture.Namespace(a.name), a.secret, a.service, a.target)
		a.eventually(func() error { return unless(a.createPod() != nil, "Pods are admitted") })
		a.create(a.deployment)
		a.runFix(a.expectStatus(1, first.entry().Name+" does not admit them", "is scaled to 0"))
		a.expectCallsPass()
	})

	e.parallel("a Certificate whose issuer is missing", func(e env) {
		a := e.newApp()
		if crd := fixture.CertificateCRD(); a.refresh(crd.DeepCopy()) != nil {
			a.create(crd)
		}
		a.secret.Name = "other"
		a.deployUnready()
		a.eventually(func() error {
			return a.client.Create(a.Context(), fixture.Object("cert-manager.io/v1", "Certificate", a.name, "serving", map[string]any{
				"spec": map[string]any{"secretName": "tls", "commonName": "a", "issuerRef": map[string]any{"name": "absent"}},
			}))
		})
		a.expectStatus(1, "waiting for Secret", "/absent does not exist", "/serving cannot be issued")
	})
}
