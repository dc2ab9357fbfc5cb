package coldstart

import (
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/utils/ptr"

	"github.com/cainjector/cainjector/internal/diagnosis/match"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
)

// someNode, someHash and someSuffix stand for the parts of names that are not known in advance.
const someNode, someHash, someSuffix = "node-1", "7c9d5f6b8d", "x2k4q"

var (
	kubelet   = &user.DefaultInfo{Name: "system:node:" + someNode, Groups: []string{user.NodesGroup, user.AllAuthenticated}}
	apiServer = &user.DefaultInfo{Name: user.APIServerUser, Groups: []string{user.SystemPrivilegedGroup, user.AllAuthenticated}}

	scheduler, controllerManager = component("kube-scheduler"), component("kube-controller-manager")

	// These are the identities that controllers have under --use-service-account-credentials, which kubeadm and the cloud
	// providers set.
	replicaSetController  = controller("replicaset-controller")
	statefulSetController = controller("statefulset-controller")
	daemonSetController   = controller("daemon-set-controller")
	podCollector          = controller("pod-garbage-collector")
	nodeController        = controller("node-controller")
	sliceController       = controller("endpointslice-controller")
	endpointsController   = controller("endpoint-controller")
)

func component(name string) user.Info {
	return &user.DefaultInfo{Name: "system:" + name, Groups: []string{user.AllAuthenticated}}
}

func controller(name string) user.Info {
	return workload.UserOf(types.NamespacedName{Namespace: metav1.NamespaceSystem, Name: name})
}

// startupRequest is a step of a cold start, for one particular object.
type startupRequest struct {
	match.AdmissionRequest
	step *step
	// condition says when the request is needed, and is worded to follow "if". It is empty if the request is always needed.
	condition string
}

// onlyIf returns the request with condition as the condition under which it is needed.
func (r startupRequest) onlyIf(condition string) startupRequest {
	r.condition = condition
	return r
}

// newRequest returns a request whose object has only metadata.
func newRequest(s *step, sender user.Info, namespace, name string, set labels.Set) startupRequest {
	r := match.AdmissionRequest{Action: &s.Action, User: sender, Namespace: namespace, Name: name, Labels: set}
	r.Object = func() map[string]any {
		var object unstructured.Unstructured
		object.SetGroupVersionKind(s.Resource.GroupVersion().WithKind(s.Kind))
		object.SetNamespace(namespace)
		object.SetName(name)
		object.SetLabels(set)
		return object.Object
	}
	return startupRequest{AdmissionRequest: r, step: s}
}

// podCreation returns the request with which a workload's controller creates a Pod.
func podCreation(w *workload.Workload) startupRequest {
	owner := metav1.OwnerReference{APIVersion: "apps/v1", Kind: w.Object.Kind, Name: w.Object.Name, Controller: new(true)}
	sender, revision, suffix := daemonSetController, appsv1.ControllerRevisionHashLabelKey, someSuffix
	switch w.Kind {
	case workload.DaemonSet:
	case workload.StatefulSet:
		sender, suffix = statefulSetController, "0"
	default:
		owner.Kind, owner.Name = "ReplicaSet", owner.Name+"-"+someHash
		sender, revision = replicaSetController, appsv1.DefaultDeploymentUniqueLabelKey
	}
	r := match.AdmissionRequest{
		Action: &createPod.Action, User: sender, Namespace: w.Object.Namespace,
		Name: owner.Name + "-" + suffix, NameIsGenerated: w.Kind != workload.StatefulSet,
	}
	if w.PodLabels != nil {
		r.Labels = labels.Merge(w.PodLabels, labels.Set{revision: someHash})
	}
	r.Object = sync.OnceValue(func() map[string]any {
		template := w.PodTemplate()
		pod := corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: template.ObjectMeta, Spec: template.Spec}
		pod.Namespace, pod.Name, pod.GenerateName, pod.Labels = r.Namespace, r.Name, owner.Name+"-", r.Labels
		pod.OwnerReferences = []metav1.OwnerReference{owner}
		fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&pod) // A built-in type always converts.
		return fields
	})
	return startupRequest{AdmissionRequest: r, step: createPod}
}

// podRequests returns the requests that must pass before a workload has a ready Pod. The creation of the Pod is the first.
func (g *graph) podRequests(w *workload.Workload) []startupRequest {
	create, namespace, pod := podCreation(w), w.Object.Namespace, &w.Template
	onPod := func(s *step, sender user.Info) startupRequest {
		r := create
		r.step, r.Action, r.User, r.NameIsGenerated = s, &s.Action, sender, false
		return r
	}
	requests := []startupRequest{create}
	if pod.Node == "" {
		requests = append(requests, newRequest(bindPod, scheduler, namespace, create.Name, labels.Set{}))
	}
	if pod.ProjectsToken || ptr.Deref(pod.AutomountsToken, !g.Tokenless.Has(pod.Account())) {
		requests = append(requests, newRequest(issueToken, kubelet, namespace, pod.ServiceAccount, labels.Set{}))
	}
	switch w.Kind {
	case workload.StatefulSet: // The new Pod takes the name of the old Pod.
		requests = append(requests, onPod(deletePod, podCollector), onPod(deletePod, kubelet), onPod(deletePod, statefulSetController))
	case workload.DaemonSet:
		requests = append(requests, onPod(deletePod, daemonSetController).onlyIf("an old Pod has failed on a Node that stays"))
	}
	return append(requests, onPod(reportPod, kubelet),
		newRequest(chargeQuota, apiServer, namespace, "quota", nil).onlyIf("its namespace has a ResourceQuota"))
}

// endpointRequests returns the requests that make a Service's Pods its endpoints.
func (g *graph) endpointRequests(s workload.Service) []startupRequest {
	own := labels.Set{discoveryv1.LabelServiceName: s.Key.Name, discoveryv1.LabelManagedBy: "endpointslice-controller.k8s.io"}
	slice := func(write *step) startupRequest {
		return newRequest(write, sliceController, s.Key.Namespace, s.Key.Name+"-"+someSuffix, labels.Merge(s.Labels, own))
	}
	requests := []startupRequest{slice(updateSlice), slice(createSlice)}
	if g.APIServer.AggregatorRouting || !g.APIServer.FlagsSeen {
		requests = append(requests, newRequest(updateEndpoints, endpointsController, s.Key.Namespace, s.Key.Name, labels.Merge(s.Labels, nil)).
			onlyIf("the API server has aggregator routing and is older than 1.34"))
	}
	return requests
}

func leaseRequest(name string) startupRequest {
	return newRequest(renewLease, component(name), metav1.NamespaceSystem, name, labels.Set{})
}

// controlPlaneRequests returns the requests without which no Pod is created or scheduled.
func (g *graph) controlPlaneRequests() (requests []startupRequest) {
	for _, name := range g.Leases {
		requests = append(requests, leaseRequest(name))
	}
	token := newRequest(issueControllerToken, controllerManager, metav1.NamespaceSystem, "replicaset-controller", labels.Set{})
	return append(requests, token.onlyIf("the controller manager restarts, or its tokens expire first"))
}

// nodeRequests returns the cluster-scoped requests that must pass before a new Node can run its first Pod.
func nodeRequests(nodeLabels labels.Set, needsReadyNode bool) []startupRequest {
	becomingReady := []startupRequest{
		newRequest(untaintNode, nodeController, "", someNode, nodeLabels),
		newRequest(reportNode, kubelet, "", someNode, nodeLabels),
		newRequest(createCSINode, kubelet, "", someNode, labels.Set{}),
	}
	for i := 0; i < len(becomingReady) && !needsReadyNode; i++ {
		becomingReady[i].condition = "its Pods cannot run on a Node that is not ready, although they tolerate that"
	}
	const bootstraps = "a new kubelet requests its certificate"
	return slices.Concat([]startupRequest{newRequest(createNode, kubelet, "", someNode, nodeLabels)}, becomingReady, []startupRequest{
		newRequest(createCSR, component("bootstrap:abcdef"), "", "csr-"+someSuffix, labels.Set{}).onlyIf(bootstraps),
		newRequest(approveCSR, controller("certificate-controller"), "", "csr-"+someSuffix, labels.Set{}).onlyIf(bootstraps),
		newRequest(signCSR, controller("certificate-controller"), "", "csr-"+someSuffix, labels.Set{}).onlyIf(bootstraps),
	})
}

// heartbeatRequests returns the requests on a Node's Lease. While they fail, the Node is NotReady for a part of every
// minute.
func heartbeatRequests() (requests []startupRequest) {
	for _, s := range []*step{renewNodeLease, createNodeLease} {
		requests = append(requests, newRequest(s, kubelet, corev1.NamespaceNodeLease, someNode, labels.Set{}).
			onlyIf("its Pods cannot start on a Node that turns NotReady every minute"))
	}
	return requests
}
