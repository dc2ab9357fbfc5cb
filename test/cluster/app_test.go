//go:build cluster

package cluster

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/internal/webhook"
	"github.com/cainjector/cainjector/test/pki"
)

// app is a webhook in a namespace of its own, which guards the ConfigMaps there that are labelled for it.
type app struct {
	env
	name, host string
	ca         *pki.Pair
	secret     *corev1.Secret
	deployment *appsv1.Deployment
	// workload is the app's Deployment, StatefulSet or DaemonSet.
	workload client.Object
	service  *corev1.Service
	target   *admissionv1.ValidatingWebhookConfiguration
}

// newApp describes a working app whose target is not annotated. Nothing exists until the app is deployed.
func (e env) newApp(args ...string) *app {
	a := &app{env: e, name: uniqueName(), ca: pki.NewCA("first")}
	a.host = "hook." + a.name + ".svc"
	a.secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: a.name, Name: "tls"}, Data: a.issue(a.ca)}
	a.deployment = a.newDeployment("hook", args...)
	a.workload = a.deployment
	a.service = fixture.Service(a.name, "hook")
	a.service.Spec.Ports = []corev1.ServicePort{{Port: 443, TargetPort: intstr.FromInt32(8443)}}
	a.service.Spec.Selector = map[string]string{"app": "shop"}
	a.target = fixture.Holding(fixture.Calling(fixture.Guard(a.name, "", nil), a.service), a.ca.PEM())
	entry := a.entry()
	entry.Name, entry.ClientConfig.Service.Path, entry.TimeoutSeconds = a.name+".example.com", new("/admit"), new(int32(10))
	entry.ObjectSelector = &metav1.LabelSelector{MatchLabels: a.service.Spec.Selector}
	return a
}

func (a *app) entry() *admissionv1.ValidatingWebhook {
	return &a.target.Webhooks[0]
}

func (a *app) pod() *corev1.PodSpec {
	return &a.deployment.Spec.Template.Spec
}

func (a *app) issue(ca *pki.Pair) map[string][]byte {
	leaf := ca.Issue(a.host)
	return map[string][]byte{"ca.crt": []byte(ca.PEM()), "tls.crt": []byte(leaf.PEM()), "tls.key": []byte(leaf.KeyPEM())}
}

func (a *app) newDeployment(name string, args ...string) *appsv1.Deployment {
	own := map[string]string{"app": "shop", "component": name}
	field := func(name, path string) corev1.EnvVar {
		return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: path}}}
	}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: a.name, Name: name},
		Spec: appsv1.DeploymentSpec{
			Selector:        &metav1.LabelSelector{MatchLabels: own},
			MinReadySeconds: 3, // It has no probe, so that a Pod is ready whatever it serves.
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: own}, Spec: corev1.PodSpec{
				Containers: []corev1.Container{{
					Name: "server", Image: *serverImage, ImagePullPolicy: corev1.PullIfNotPresent, Args: args,
					Env:          []corev1.EnvVar{field("POD_IP", "status.podIP"), field("EXCLUDED_PORTS", "metadata.annotations['traffic.sidecar.istio.io/excludeInboundPorts']")},
					VolumeMounts: []corev1.VolumeMount{{Name: "tls", MountPath: "/tls"}},
				}},
				Volumes: []corev1.Volume{{Name: "tls", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "tls"}}}},
			}},
		},
	}
}

// asStatefulSet replaces the app's Deployment by a StatefulSet with the same Pods.
func (a *app) asStatefulSet(replicas int32) *appsv1.StatefulSet {
	spec := a.deployment.Spec
	set := &appsv1.StatefulSet{ObjectMeta: a.deployment.ObjectMeta, Spec: appsv1.StatefulSetSpec{
		Replicas: &replicas, Selector: spec.Selector, Template: spec.Template, MinReadySeconds: spec.MinReadySeconds,
	}}
	a.workload = set
	return set
}

// asDaemonSet replaces the app's Deployment by a DaemonSet that replaces all its Pods at once, however many nodes there are.
func (a *app) asDaemonSet() {
	spec := a.deployment.Spec
	a.workload = &appsv1.DaemonSet{ObjectMeta: a.deployment.ObjectMeta, Spec: appsv1.DaemonSetSpec{
		Selector: spec.Selector, Template: spec.Template, MinReadySeconds: spec.MinReadySeconds,
		UpdateStrategy: appsv1.DaemonSetUpdateStrategy{RollingUpdate: &appsv1.RollingUpdateDaemonSet{MaxUnavailable: new(intstr.FromString("100%"))}},
	}}
}

// deploy creates the app's objects, and waits for its Pods.
func (a *app) deploy() *app {
	a.Helper()
	a.create(fixture.Namespace(a.name), a.secret, a.service, a.workload)
	switch w := a.workload.(type) {
	case *appsv1.StatefulSet: // kubectl rollout status refuses OnDelete.
		a.eventually(func() error {
			err := a.refresh(w)
			return cmp.Or(err, unless(w.Status.AvailableReplicas == *w.Spec.Replicas, "%d Pods are available", w.Status.AvailableReplicas))
		})
	case *appsv1.DaemonSet:
		a.awaitRollout("daemonset/hook")
	default:
		a.awaitRollout("deployment/hook")
	}
	a.create(a.target)
	return a
}

// awaitRollout takes a workload as KIND/NAME.
func (a *app) awaitRollout(workload string) {
	a.Helper()
	a.run("kubectl", "rollout", "status", "-n", a.name, workload, "--timeout", patience.String())
}

// rotate gives the Secret a new CA, and a certificate from it.
func (a *app) rotate() *pki.Pair {
	next := pki.NewCA("second")
	a.update(a.secret, func() { a.secret.Data = a.issue(next) })
	return next
}

// call makes a real admission call.
func (a *app) call(ctx context.Context) error {
	guarded := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: a.name, Name: "guarded", Labels: map[string]string{"app": "shop"}}}
	return a.client.Create(ctx, guarded, client.DryRunAll)
}

// expectCallsFail waits for the API server's own error to have some words.
func (a *app) expectCallsFail(words string) {
	a.Helper()
	a.eventually(func() error {
		err := a.call(a.Context())
		return unless(err != nil && strings.Contains(err.Error(), words), "a call gave %v, want %q", err, words)
	})
}

// expectCallsPass waits until the webhook itself has admitted ten calls in a row, since each call can go to any replica.
func (a *app) expectCallsPass() {
	a.Helper()
	a.eventually(func() error {
		for range 10 {
			if err := a.call(a.Context()); err != nil {
				return err
			}
		}
		output, _ := a.try("sh", "-c", "kubectl create configmap guarded --dry-run=client -o yaml | kubectl label --local -f - app=shop -o yaml | kubectl create --dry-run=server -f - -n "+a.name)
		return unless(strings.Contains(output, "admitted"), "the webhook was not called: %s", output)
	})
}

// expectStatus runs status on the name in the API server's error until status ends as expected, and returns its output.
func (a *app) expectStatus(want int, words ...string) string {
	a.Helper()
	return a.expectCommand([]string{"status", a.entry().Name}, want, words...)
}

func (e env) expectCommand(args []string, want int, words ...string) (output string) {
	e.Helper()
	e.eventually(func() error {
		var status int
		output, status = e.try(cluster.Path("bin", "cainjector"), args...)
		missing := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return strings.Contains(output, word) })
		return unless(status == want && len(missing) == 0, "%v exited with %d, want %d, and lacks %q:\n%s", args, status, want, missing, output)
	})
	e.Log(output)
	return output
}

// deployUnready creates the app's objects, and does not wait for its Pods.
func (a *app) deployUnready() {
	a.create(fixture.Namespace(a.name), a.secret, a.service, a.deployment, a.target)
}

// keepCalling makes real calls until the test ends.
func (a *app) keepCalling() {
	pace := time.NewTicker(200 * time.Millisecond)
	calls := webhook.Stream(a.Context(), func(ctx context.Context) error { <-pace.C; return a.call(ctx) })
	a.Cleanup(func() { calls.Stop(); pace.Stop() })
}

// runFix runs the commands that status printed, unchanged.
func (a *app) runFix(output string) {
	a.Helper()
	commands := regexp.MustCompile(`(?m)^ {8}\S.*`).FindAllString(output, -1)
	a.must(unless(len(commands) > 0, "there is no command in:\n%s", output))
	for _, command := range commands {
		a.run("sh", "-c", command)
	}
}

// createPod tries to create a Pod like the server's, as a dry run.
func (a *app) createPod() error {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: a.name, Name: "tried", Labels: a.deployment.Spec.Template.Labels}, Spec: *a.pod().DeepCopy()}
	if err := a.client.Create(a.Context(), pod, client.DryRunAll); err != nil && strings.Contains(err.Error(), "webhook") {
		return err
	}
	return nil
}

// converting describes a CRD that the app converts.
func (a *app) converting() *apiextensionsv1.CustomResourceDefinition {
	crd := fixture.Holding(fixture.Converting(a.name, nil), a.ca.PEM())
	config := crd.Spec.Conversion.Webhook.ClientConfig
	config.URL, config.Service = nil, &apiextensionsv1.ServiceReference{Namespace: a.name, Name: "hook", Path: new("/convert")}
	return crd
}

func widget(crd *apiextensionsv1.CustomResourceDefinition, version, name string) client.Object {
	return fixture.Object(crd.Spec.Group+"/"+version, "Widget", "", name, map[string]any{})
}
