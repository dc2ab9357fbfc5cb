package workload

import (
	"cmp"
	"context"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"

	"github.com/cainjector/cainjector/internal/cluster/kube"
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
	var all, agents corev1.PodList
	running := r.Client.Get(pods, "").Param("fieldSelector", "status.phase=Running").Param("limit", strconv.Itoa(sampledPods))
	if err := cmp.Or(kube.Read(ctx, running, &all),
		kube.Read(ctx, r.Client.Get(pods, metav1.NamespaceSystem).Param("labelSelector", "k8s-app=konnectivity-agent"), &agents)); err != nil {
		klog.FromContext(ctx).V(2).Info("Cannot list Pods", "err", err)
	}
	for i := range agents.Items {
		sample.TunnelAgents = append(sample.TunnelAgents, new(newPod(&agents.Items[i], r.Client.Now())))
	}
	controllers, picked := sets.New[string](), map[bool]int{}
	for i := range all.Items {
		pod := newPod(&all.Items[i], r.Client.Now())
		controller := pod.Key.Namespace + "/" + cmp.Or(pod.Controller, pod.Key.Name)
		if pod.State == Ready && len(pod.Ports) > 0 && picked[pod.HostNetwork] < sampleSize && !controllers.Has(controller) {
			controllers.Insert(controller)
			picked[pod.HostNetwork]++
			sample.Pods = append(sample.Pods, &pod)
		}
	}
	return sample
}
