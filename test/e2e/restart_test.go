package e2e

import (
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/pkg/injector"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/pki"
)

func newDeployment(namespace string, own labels.Set) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "hook"}, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: own},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: own}, Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: "server", Image: "none", VolumeMounts: []corev1.VolumeMount{{Name: "tls", MountPath: "/tls"}}}},
			Volumes:    []corev1.Volume{{Name: "tls", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "tls"}}}},
		}},
	}}
}

// staleServer is a Deployment whose Pod has not loaded the certificate in its Secret. The test plays its controller.
type staleServer struct {
	*suite
	replicas
	old        *pki.Pair
	serving    *pki.Pair
	deployment *appsv1.Deployment
	target     *admissionv1.ValidatingWebhookConfiguration
}

func (s *suite) newStaleServer(change func(*appsv1.Deployment)) staleServer {
	old, next := pki.NewCA("old"), pki.NewCA("next")
	a := staleServer{suite: s, replicas: s.newReplicas(old, "a"), old: old, deployment: newDeployment(s.name, labels.Set{"app": "hook"})}
	a.serving = next.Issue(a.host)
	secret := fixture.Secret(s.name, "tls", next.PEM())
	secret.Data["tls.crt"] = []byte(a.serving.PEM())
	from := fixture.From(fixture.FromSecret, secret)
	from["cainjector.dev/restart"] = "true"
	a.target = fixture.Holding(fixture.Calling(fixture.Validating(s.name, from), a.service), pki.Bundle(old, next))
	change(a.deployment)
	s.create(secret, a.deployment, a.target)

	ownedBy := func(owner client.Object, kind, name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: s.name, Name: name, Labels: a.deployment.Spec.Template.Labels,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))}}
	}
	spec := a.deployment.Spec
	set := &appsv1.ReplicaSet{ObjectMeta: ownedBy(a.deployment, "Deployment", "hook-1"), Spec: appsv1.ReplicaSetSpec{Selector: spec.Selector, Template: spec.Template}}
	s.create(set)
	s.create(&corev1.Pod{ObjectMeta: ownedBy(set, "ReplicaSet", "a"), Spec: spec.Template.Spec})
	a.finishRollout()
	return a
}

func (a staleServer) finishRollout() {
	a.Helper()
	a.must(a.refresh(a.deployment))
	a.deployment.Status = appsv1.DeploymentStatus{ObservedGeneration: a.deployment.Generation, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1}
	a.must(a.cluster.Status().Update(a.Context(), a.deployment))
}

func (a staleServer) run(exclude ...string) {
	a.embed(injector.Options{
		Dial: a.dial, VerifyInterval: 500 * time.Millisecond, RestartStaleServers: injector.RestartAnnotated, RestartDelay: time.Millisecond, Exclude: exclude,
	})
}

func (a staleServer) expectGeneration(want int64) {
	a.Helper()
	a.must(a.refresh(a.deployment))
	a.must(unless(a.deployment.Generation == want, "the Deployment is at generation %d, want %d", a.deployment.Generation, want))
}

func TestRestarts(t *testing.T) {
	s := newSuite(t, nil)

	s.step("a stale server is restarted once", func(s *suite) {
		a := s.newStaleServer(func(*appsv1.Deployment) {})
		a.run()
		s.expectEvent(a.deployment, "RestartStarted")
		a.servers[0].Present(a.serving)
		a.finishRollout()
		s.expectEvent(a.target, "RestartSucceeded")
		a.expectGeneration(2)
		s.expectAll("the record", a.deployment.Annotations["cainjector.dev/restarted"], a.serving.Fingerprint())
	})

	s.step("an excluded target has its say", func(s *suite) {
		a := s.newStaleServer(func(*appsv1.Deployment) {})
		s.create(fixture.Holding(fixture.Calling(fixture.Validating("excluded", fixture.Annotations{"cainjector.dev/restart": "false"}), a.service), a.old.PEM()))
		a.run("vwc/excluded")
		s.expectEvent(a.deployment, "ServerCertificateStale", "opts out")
		a.expectGeneration(1)
	})

	s.step("a restart that is undone is not repeated, and its undoer is named", func(s *suite) {
		a := s.newStaleServer(func(*appsv1.Deployment) {})
		a.run()
		s.expectEvent(a.deployment, "RestartStarted")
		s.must(s.refresh(a.deployment))
		a.deployment.Annotations, a.deployment.Labels, a.deployment.Spec.Template.Annotations = nil, nil, map[string]string{"by": "shop"}
		s.must(s.cluster.Update(s.Context(), a.deployment, client.FieldOwner("shop-operator")))
		a.finishRollout()
		s.expectEvent(a.target, "RestartFailed", "was undone", `"shop-operator"`)
		enough := a.servers[0].Probed() + 12 // That outlasts a period of the restarter's.
		s.eventually(func() error { return unless(a.servers[0].Probed() >= enough, "it has not checked again") })
		a.expectGeneration(3)
	})
}
