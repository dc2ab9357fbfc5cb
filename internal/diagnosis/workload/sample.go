package workload

import (
	"cmp"
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// sampleSize is how many Pods of each network are picked, from the first sampledPods of the cluster.
const sampleSize, sampledPods = 4, 500

// Sample is some of the cluster's other Pods, by which to tell how far the API server reaches.
type Sample struct {
	// Pods are ready, declare a port, and are each of another controller.
	Pods []*Pod
	// TunnelAgents are those of Konnectivity, ready or not.
	TunnelAgents []*Pod
}

// Sample returns what it could read.
func (r *Reader) Sample(ctx context.Context) (sample Sample) {
	all, allErr := r.listPods(ctx, client.MatchingFields{"status.phase": "Running"}, client.Limit(sampledPods))
	agents, err := r.listPods(ctx, client.InNamespace(metav1.NamespaceSystem), client.MatchingLabels{"k8s-app": "konnectivity-agent"})
	if err := cmp.Or(allErr, err); err != nil {
		klog.FromContext(ctx).V(2).Info("Cannot list Pods", "err", err)
	}
	sample.TunnelAgents = agents
	controllers, picked := sets.New[string](), map[bool]int{}
	for _, pod := range all {
		controller := pod.Key.Namespace + "/" + cmp.Or(pod.Controller, pod.Key.Name)
		if pod.State == Ready && len(pod.Ports) > 0 && picked[pod.HostNetwork] < sampleSize && !controllers.Has(controller) {
			controllers.Insert(controller)
			picked[pod.HostNetwork]++
			sample.Pods = append(sample.Pods, pod)
		}
	}
	return sample
}
