package e2e

import (
	"context"
	"sync"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/test/internal/cluster"
)

// pool has a slot for each control plane that may run, which takes 300 MB. A nil slot has not been started. Starting a
// control plane costs more than most tests do, so the tests take turns.
var pool = make(chan *cluster.Cluster, 9)

func fillPool() {
	for range cap(pool) {
		pool <- nil
	}
}

func drainPool() {
	var stopping sync.WaitGroup
	for range cap(pool) {
		if c := <-pool; c != nil {
			stopping.Go(func() { _ = c.Stop() }) // The tests are over.
		}
	}
	stopping.Wait()
}

// borrow returns a control plane for a slot that was taken from the pool, until the test ends. A control plane with flags of
// its own is not lent again.
func borrow(t *testing.T, c *cluster.Cluster, serverFlags map[string]string) *cluster.Cluster {
	t.Cleanup(func() { pool <- c })
	if c != nil && serverFlags == nil && empty(t.Context(), c) == nil {
		return c
	}
	own, err := cluster.Start(t.Context(), serverFlags)
	if err != nil {
		t.Fatal(err)
	}
	spare := own
	if serverFlags == nil {
		spare, c = c, own
	}
	if spare != nil {
		t.Cleanup(func() { (&suite{T: t}).must(spare.Stop()) })
	}
	return own
}

// empty deletes what an injector or a command would see of earlier tests. It fails if some CRD cannot be deleted.
func empty(ctx context.Context, c *cluster.Cluster) error {
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		left := 0
		for _, list := range []client.ObjectList{
			&admissionv1.ValidatingWebhookConfigurationList{}, &admissionv1.MutatingWebhookConfigurationList{}, &apiregistrationv1.APIServiceList{},
			&apiextensionsv1.CustomResourceDefinitionList{}, &coordinationv1.LeaseList{}, &appsv1.DeploymentList{}, &corev1.EventList{},
		} {
			if err := c.List(ctx, list, client.MatchingLabelsSelector{Selector: notTheAPIServers}); err != nil {
				return false, err
			}
			left += meta.LenList(list)

			_ = meta.EachListItem(list, func(item runtime.Object) error {
				return client.IgnoreNotFound(c.Delete(ctx, item.(client.Object))) // What stays is found again.
			})
		}
		return left == 0, nil
	})
}

var notTheAPIServers, _ = labels.Parse("!kube-aggregator.kubernetes.io/automanaged,!apiserver.kubernetes.io/identity")
