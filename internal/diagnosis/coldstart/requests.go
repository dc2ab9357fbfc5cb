package coldstart

import (
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/cainjector/cainjector/internal/diagnosis/match"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/target"
)

// someNode and someSuffix stand for the parts of names that are not known in advance.
const someNode, someSuffix = "node-1", "7c9d5f6b8d"

var (
	pods           = corev1.SchemeGroupVersion.WithResource("pods")
	nodes          = corev1.SchemeGroupVersion.WithResource("nodes")
	endpointSlices = discoveryv1.SchemeGroupVersion.WithResource("endpointslices")

	createPod   = &match.Action{Operation: admission.Create, Resource: pods, Kind: "Pod", Namespaced: true}
	bindPod     = &match.Action{Operation: admission.Create, Resource: pods, Subresource: "binding", Kind: "Binding", Namespaced: true}
	reportPod   = &match.Action{Operation: admission.Update, Resource: pods, Subresource: "status", Kind: "Pod", Namespaced: true}
	createSlice = &match.Action{Operation: admission.Create, Resource: endpointSlices, Kind: "EndpointSlice", Namespaced: true}
	updateSlice = &match.Action{Operation: admission.Update, Resource: endpointSlices, Kind: "EndpointSlice", Namespaced: true}
	createNode  = &match.Action{Operation: admission.Create, Resource: nodes, Kind: "Node"}
	reportNode  = &match.Action{Operation: admission.Update, Resource: nodes, Subresource: "status", Kind: "Node"}
	renewLease  = &match.Action{
		Operation: admission.Update, Resource: coordinationv1.SchemeGroupVersion.WithResource("leases"), Kind: "Lease", Namespaced: true,
	}

	kubelet   = &user.DefaultInfo{Name: "system:node:" + someNode, Groups: []string{user.NodesGroup, user.AllAuthenticated}}
	scheduler = component("kube-scheduler")
)

// guarded describes each action that a workload or a webhook needs in order to start.
var guarded = map[*match.Action]string{
	createPod:   "the creation of its Pods",
	bindPod:     "the binding of its Pods to nodes",
	reportPod:   "the status of its Pods",
	createSlice: "the creation of its Service's EndpointSlices",
	updateSlice: "its Service's EndpointSlices",
	renewLease:  "the Lease of the scheduler or the controller manager",
}

// MayBlock reports whether a field's entry fails closed, and has a rule that some workload could have to wait for.
func MayBlock(f target.Field) bool {
	for action := range guarded {
		if f.Webhook != nil && f.HasServer() && !f.FailsOpen && match.Rules(f.Webhook, action) {
			return true
		}
	}
	return false
}

func component(name string) user.Info {
	return &user.DefaultInfo{Name: "system:" + name, Groups: []string{user.AllAuthenticated}}
}

// controller is the identity that one has under --use-service-account-credentials, as kubeadm and the cloud providers set.
func controller(name string) user.Info {
	return &user.DefaultInfo{
		Name:   "system:serviceaccount:kube-system:" + name + "-controller",
		Groups: []string{"system:serviceaccounts", "system:serviceaccounts:kube-system", user.AllAuthenticated},
	}
}

// newRequest returns one whose object has only metadata.
func newRequest(action *match.Action, sender user.Info, namespace, name string, set labels.Set) match.Request {
	r := match.Request{Action: action, User: sender, Namespace: namespace, Name: name, Labels: set}
	r.Object = sync.OnceValue(func() map[string]any {
		var object unstructured.Unstructured
		object.SetGroupVersionKind(action.Resource.GroupVersion().WithKind(action.Kind))
		object.SetNamespace(namespace)
		object.SetName(name)
		object.SetLabels(set)
		return object.Object
	})
	return r
}

// podRequests returns those that stand between a workload and a ready Pod.
func podRequests(w *workload.Workload) []match.Request {
	owner, sender, revision, name := "ReplicaSet", "replicaset", appsv1.DefaultDeploymentUniqueLabelKey, w.Object.Name+"-"+someSuffix
	switch w.Kind {
	case workload.StatefulSet:
		owner, sender, revision, name = "StatefulSet", "statefulset", appsv1.ControllerRevisionHashLabelKey, w.Object.Name+"-0"
	case workload.DaemonSet:
		owner, sender, revision = "DaemonSet", "daemon-set", appsv1.ControllerRevisionHashLabelKey
	}
	var set labels.Set
	if w.PodLabels != nil {
		set = labels.Merge(w.PodLabels, labels.Set{revision: someSuffix})
	}
	object := sync.OnceValue(func() map[string]any {
		template := w.PodTemplate()
		pod := corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: template.ObjectMeta, Spec: template.Spec}
		pod.Namespace, pod.Name, pod.GenerateName, pod.Labels = w.Object.Namespace, name, w.Object.Name+"-", set
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: owner, Name: w.Object.Name, Controller: new(true)}}
		fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&pod) // It is one of the API's own types.
		return fields
	})

	create := match.Request{
		Action:    createPod,
		User:      controller(sender),
		Namespace: w.Object.Namespace,
		Name:      name,
		Labels:    set,
		Object:    object,
	}
	report := create
	report.Action, report.User = reportPod, kubelet
	if w.Template.Node != "" {
		return []match.Request{create, report}
	}
	return []match.Request{create, newRequest(bindPod, scheduler, w.Object.Namespace, name, labels.Set{}), report}
}

// sliceRequests returns those that make a Service's Pods its endpoints.
func sliceRequests(s workload.Service) (requests []match.Request) {
	own := labels.Set{discoveryv1.LabelServiceName: s.Key.Name, discoveryv1.LabelManagedBy: "endpointslice-controller.k8s.io"}
	set := labels.Merge(s.Labels, own)
	for _, action := range []*match.Action{updateSlice, createSlice} {
		requests = append(requests, newRequest(action, controller("endpointslice"), s.Key.Namespace, s.Key.Name+"-"+someSuffix, set))
	}
	return requests
}

func leaseRequest(name string) match.Request {
	return newRequest(renewLease, component(name), metav1.NamespaceSystem, name, labels.Set{})
}
