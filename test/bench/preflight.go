package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/test/internal/fixture"
)

const guardedNamespaces, workloadsEach = 200, 25

// preflight measures it on a webhook in each of many namespaces. Each guards the Pods of all namespaces after its own,
// which makes the longest chain that has no cycle, and every tenth has a condition on the Pod.
func (t *trial) preflight(ctx context.Context) error {
	var namespaces, objects []client.Object
	var later []string
	for i := range guardedNamespaces {
		name := fmt.Sprint(t.name, "-", i)
		service := fixture.Service(name, "hook")
		service.Spec.Selector, service.Spec.ClusterIP = map[string]string{"app": "app-0"}, corev1.ClusterIPNone // No call is made.
		target := fixture.Calling(fixture.Guard(name, "", nil), service)
		entry := &target.Webhooks[0]
		entry.Rules, entry.NamespaceSelector = fixture.Rules(
			"",
			"pods",
		), &metav1.LabelSelector{
			MatchExpressions: []metav1.LabelSelectorRequirement{
				{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: append(slices.Clone(later), "none")},
			},
		}
		if i%10 == 0 {
			entry.MatchConditions = []admissionv1.MatchCondition{{Name: "a", Expression: "object.metadata.labels.app != 'exempt'"}}
		}
		namespaces, objects, later = append(namespaces, fixture.Namespace(name)), append(objects, service, target), append(later, name)
		for j := range workloadsEach {
			objects = append(objects, deployment(name, fmt.Sprint("app-", j)))
		}
	}
	if err := cmp.Or(t.create(ctx, namespaces...), t.create(ctx, objects...), t.settle(ctx)); err != nil {
		return err
	}
	if err := t.runCommand(ctx, "200. deployment", []string{"preflight"}); err != nil {
		return err
	}
	return each(ctx, len(objects), func(ctx context.Context, i int) error { return t.cluster.Delete(ctx, objects[i]) })
}

func deployment(namespace, name string) *appsv1.Deployment {
	own, container := map[string]string{"app": name}, corev1.Container{Name: "app", Image: "registry.example.com/app:v1"}
	for i := range 10 {
		container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", i), Value: "a value of a usual length"})
	}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: own}, Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: own}, Spec: corev1.PodSpec{Containers: []corev1.Container{container}},
		}},
	}
}
