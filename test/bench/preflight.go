package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/pkg/errors"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/internal/process"
	"github.com/cainjector/cainjector/test/pki"
)

const guardedNamespaces, workloadsEach = 200, 25

// guardedCluster is namespaces with Deployments in them. Some have a webhook on Pods, which their first Deployment serves.
type guardedCluster struct {
	namespaces, objects []client.Object
}

func (g *guardedCluster) addNamespace(name string, workloads int) {
	g.namespaces = append(g.namespaces, fixture.Namespace(name))
	for i := range workloads {
		g.objects = append(g.objects, deployment(name, fmt.Sprint("app-", i)))
	}
}

// addWebhook adds a webhook on Pods, whose namespaceSelector applies the operator to the names.
func (g *guardedCluster) addWebhook(namespace string, operator metav1.LabelSelectorOperator, names []string, withCondition bool) {
	service := fixture.Service(namespace, "hook")
	service.Spec.Selector, service.Spec.ClusterIP = map[string]string{"app": "app-0"}, corev1.ClusterIPNone // No call is made.
	target := fixture.Holding(fixture.Calling(fixture.Guard(namespace, "", nil), service), pki.NewCA("ca").PEM())
	entry := &target.Webhooks[0]
	entry.Rules, entry.NamespaceSelector = fixture.Rules("", "pods"), &metav1.LabelSelector{
		MatchExpressions: []metav1.LabelSelectorRequirement{{Key: corev1.LabelMetadataName, Operator: operator, Values: names}},
	}
	if withCondition {
		entry.MatchConditions = []admissionv1.MatchCondition{{Name: "a", Expression: "object.metadata.labels.app != 'exempt'"}}
	}
	g.objects = append(g.objects, service, target)
}

// within measures something while the objects exist.
func (t *trial) within(ctx context.Context, g guardedCluster, measure func() error) error {
	if err := cmp.Or(t.create(ctx, g.namespaces...), t.create(ctx, g.objects...), t.settle(ctx)); err != nil {
		return err
	}
	if err := measure(); err != nil {
		return err
	}
	return each(ctx, len(g.objects), func(ctx context.Context, i int) error { return t.cluster.Delete(ctx, g.objects[i]) })
}

// chain returns a cluster with a webhook in each of many namespaces. Each webhook guards the Pods of all namespaces before
// its own, which makes the longest chain that has no cycle. Every tenth webhook has a condition on the Pod.
func (t *trial) chain(workloads int) (g guardedCluster) {
	earlier := []string{"none"}
	for i := range guardedNamespaces {
		name := fmt.Sprint(t.name, "-", i)
		g.addNamespace(name, workloads)
		g.addWebhook(name, metav1.LabelSelectorOpIn, earlier, i%10 == 0)
		earlier = append(earlier, name)
	}
	return g
}

func (t *trial) preflightOnChain(ctx context.Context) error {
	return t.within(ctx, t.chain(workloadsEach), func() error { return t.runCommand(ctx, "200. deployment", []string{"preflight"}) })
}

// preflightOnCycles returns the step that measures ten webhooks which guard every namespace but their own, and so guard each
// other. The first webhook has a condition on the Pod.
func preflightOnCycles(workloads int) step {
	return func(t *trial, ctx context.Context) error {
		var g guardedCluster
		for i := range workloads / workloadsEach {
			name := fmt.Sprint(t.name, "-", i)
			g.addNamespace(name, workloadsEach)
			if i < 10 {
				g.addWebhook(name, metav1.LabelSelectorOpNotIn, []string{name}, i == 0)
			}
		}
		return t.within(ctx, g, func() error {
			if err := t.runCommand(ctx, "45 problems", []string{"preflight"}); err != nil {
				return err
			}
			return t.interruptPreflight(ctx)
		})
	}
}

// interruptPreflight sends SIGTERM at each fifth of the time that a whole run has taken, and keeps the longest time to the exit.
func (t *trial) interruptPreflight(ctx context.Context) error {
	const parts = 5
	for part := 1; part < parts; part++ {
		p, err := process.Start(ctx, t.cluster.Dir, *ourBinary, []string{"KUBECONFIG=" + t.user.Kubeconfig}, "preflight")
		if err != nil {
			return err
		}
		time.Sleep(time.Duration(t.figures[statusTime] * float64(part) / parts * float64(time.Second)))
		told := time.Now()
		_ = p.Stop() // Its exit status says that it has no result.
		t.figures[stopTime] = max(t.figures[stopTime], time.Since(told).Seconds())
	}
	return nil
}

// idleAmidFaults counts the daemon's requests while every webhook of a chain has been without an endpoint for a whole interval.
func (t *trial) idleAmidFaults(ctx context.Context) error {
	const interval = 2 * time.Minute
	return t.within(ctx, t.chain(1), func() error {
		t.args = []string{"--verify-interval=" + interval.String(), "--audit-interval=" + interval.String()}
		if err := t.launch(ctx); err != nil {
			return err
		}
		time.Sleep(interval * 3 / 2)
		before, beforeErr := t.cluster.Requests(t.user.Name)
		time.Sleep(interval)
		after, afterErr := t.cluster.Requests(t.user.Name)
		t.figures[intervalRequests] = float64(len(after) - len(before))
		return errors.Wrap(cmp.Or(beforeErr, afterErr), "counting requests")
	})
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
