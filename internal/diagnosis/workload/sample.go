package workload

import (
	"cmp"
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// sampleSize is how many Pods are picked from each network, the Pod network and the hosts' network. They are picked from the
// cluster's first sampledPods Pods.
const sampleSize, sampledPods = 4, 500

// Sample is a few of the cluster's other Pods, which show how much of the cluster the API server can reach.
type Sample struct {
	// Pods are ready and declare a port. No two of them have the same controller.
	Pods []*Pod
	// TunnelAgents are the Pods of Konnectivity's agents, ready or not.
	TunnelAgents []*Pod
}

// Sample picks the Pods. If a list fails, it returns a smaller sample.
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
