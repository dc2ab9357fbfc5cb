package workload

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
)

// maxListedPods is the most Pods that are read for one Service.
const maxListedPods = 50

// EvidenceRequest says what to find out about one Service.
type EvidenceRequest struct {
	Namespace string
	// Pods are the Pods behind the Service's ready endpoints.
	Pods []types.NamespacedName
	// Selector, if set, asks for the Pods and the workloads that the selector matches.
	Selector labels.Set
	// Owners asks for the Pods' owners and Secrets.
	Owners bool
	// Investigate also asks for Events, logs and Certificates. Only a command may set it: a log can hold secrets, and needs
	// rights that the daemon lacks.
	Investigate bool
	// Policies asks for the namespace's NetworkPolicies. Services asks for the Services of all namespaces, and whether the
	// namespace exists.
	Policies, Services bool
	// LogOf, unless zero, asks for the last errors in the log of the container behind this endpoint.
	LogOf probe.Endpoint
}

// Evidence is what Gather found. Anything that could not be read is absent, and is listed in Gaps.
type Evidence struct {
	Pods map[types.NamespacedName]*Pod
	// Selected are the Pods that the selector matches, and Workloads are the workloads whose Pods it would match. Listed is
	// true if the Pods could be listed.
	Selected  []*Pod
	Workloads []*Workload
	Listed    bool
	// Unselected are the namespace's other workloads.
	Unselected []*Workload
	// Policies and Services are nil unless they were listed.
	Policies []*networkingv1.NetworkPolicy
	Services []Service
	// APIServers are the addresses that the API servers advertise. They are read together with Policies.
	APIServers    []netip.Addr
	NamespaceGone bool
	Gaps          Gaps
}

// Reader caches each object that it reads, so use a new Reader for each check. It is safe for concurrent use.
type Reader struct {
	Client *kube.Client
	// SecretsIn reports whether the Secrets of a namespace are within the injector's scope.
	SecretsIn func(namespace string) bool
	// Restarts, if set, restores the record of a restart that another writer has removed from a workload.
	Restarts *RestartLog

	pods         kube.Once[types.NamespacedName, Pod]
	secrets      kube.Once[types.NamespacedName, *Secret]
	namespaces   kube.Once[string, labels.Set]
	replicaSets  kube.Once[types.NamespacedName, metav1.ObjectMeta]
	workloads    kube.Once[objectKey, *Workload]
	services     kube.Once[struct{}, []Service]
	namespaced   kube.Once[objectKey, []*Workload]
	certificates kube.Once[string, []Certificate]
	issuers      kube.Once[string, *issuerObject]
	references   kube.Once[Reference, bool]
	mayReview    kube.Once[struct{}, bool]
	certManager  kube.Once[struct{}, Evidence]
}

type objectKey struct {
	kind string
	types.NamespacedName
}

// gatherer builds the Evidence for one request.
type gatherer struct {
	*Reader
	Evidence
}

// Gather reads what a request asks for. It returns no error: the evidence's Gaps says what could not be read.
func (r *Reader) Gather(ctx context.Context, request EvidenceRequest) Evidence {
	g := gatherer{Reader: r, Evidence: Evidence{Pods: map[types.NamespacedName]*Pod{}}}
	for _, key := range request.Pods {
		pod, err := r.pods.Do(key, func() (Pod, error) {
			pod, err := kube.Get[corev1.Pod](ctx, r.Client, key.Namespace, key.Name)
			return newPod(pod, r.Client.Now()), err
		})
		if !g.Gaps.record(err) {
			continue
		}
		g.Pods[key] = &pod
		if request.Owners {
			g.addOwnerAndSecrets(ctx, &pod)
		}
	}
	if len(request.Selector) > 0 {
		g.list(ctx, request)
	}
	if request.Services {
		_, err := r.namespaceLabels(ctx, request.Namespace)
		g.NamespaceGone = !g.Gaps.record(err) && apierrors.IsNotFound(err)
	}
	if request.Investigate {
		g.investigate(ctx, request)
	}
	return g.Evidence
}

// addOwnerAndSecrets adds a Pod's owner and its Secrets.
func (g *gatherer) addOwnerAndSecrets(ctx context.Context, pod *Pod) {
	pod.Mounts = slices.Clone(pod.Mounts)
	for i, mount := range pod.Mounts {
		pod.Mounts[i].Secret, pod.Mounts[i].Missing = g.secret(ctx, types.NamespacedName{Namespace: pod.Key.Namespace, Name: mount.Name})
	}

	kind, name, _ := strings.Cut(pod.Controller, "/")
	var revision string
	if kind == "replicaset" {
		replicaSet, err := g.replicaSets.Do(types.NamespacedName{Namespace: pod.Key.Namespace, Name: name}, func() (metav1.ObjectMeta, error) {
			whole, err := kube.Get[appsv1.ReplicaSet](ctx, g.Client, pod.Key.Namespace, name)
			return metav1.ObjectMeta{OwnerReferences: whole.OwnerReferences, Annotations: whole.Annotations}, err
		})
		if !g.Gaps.record(err) {
			return
		}
		pod.Controller, revision = cmp.Or(controllerOf(&replicaSet), pod.Controller), replicaSet.Annotations[revisionAnnotation]
		kind, name, _ = strings.Cut(pod.Controller, "/")
	}
	if _, known := kinds[kind]; known {
		if owner, err := g.Workload(ctx, kind, types.NamespacedName{Namespace: pod.Key.Namespace, Name: name}); g.Gaps.record(err) {
			pod.Owner, pod.Outdated = owner, revision != "" && owner.revision != "" && revision != owner.revision
		}
	}
}

func (r *Reader) namespaceLabels(ctx context.Context, name string) (labels.Set, error) {
	return r.namespaces.Do(name, func() (labels.Set, error) {
		namespace, err := kube.Get[corev1.Namespace](ctx, r.Client, "", name)
		return labels.Merge(namespace.Labels, nil), err
	})
}

// Workload reads a workload.
func (r *Reader) Workload(ctx context.Context, kind string, key types.NamespacedName) (*Workload, error) {
	return r.workloads.Do(objectKey{kind, key}, func() (*Workload, error) {
		w, err := kinds[kind].get(ctx, r.Client, key)
		r.Restarts.restore(w)
		return w, err
	})
}

// selectedPods returns up to maxListedPods of the Pods that a selector matches, without the terminating Pods.
func (g *gatherer) selectedPods(ctx context.Context, namespace string, selector labels.Selector) []*Pod {
	selected := client.MatchingLabelsSelector{Selector: selector}
	found, err := g.listPods(ctx, client.InNamespace(namespace), selected, client.Limit(maxListedPods))
	g.Listed = g.Gaps.record(err)
	return slices.DeleteFunc(found, func(pod *Pod) bool { return pod.State == Terminating })
}

func (r *Reader) listPods(ctx context.Context, options ...client.ListOption) ([]*Pod, error) {
	return kube.ListAs(ctx, r.Client, func(pod *corev1.Pod) *Pod { return new(newPod(pod, r.Client.Now())) }, options...)
}

func (g *gatherer) selectPods(ctx context.Context, namespace string, selector labels.Selector) {
	g.Selected = g.selectedPods(ctx, namespace, selector)
	for _, pod := range g.Selected {
		g.addOwnerAndSecrets(ctx, pod)
	}
}

// list finds the Pods that the request's selector matches, and the workloads whose Pods it would match.
func (g *gatherer) list(ctx context.Context, request EvidenceRequest) {
	selector := request.Selector.AsSelectorPreValidated()
	g.selectPods(ctx, request.Namespace, selector)
	for _, w := range g.workloadsIn(ctx, request.Namespace, kindNames...) {
		if selector.Matches(w.PodLabels) {
			g.Workloads = append(g.Workloads, w)
		} else {
			g.Unselected = append(g.Unselected, w)
		}
	}
}

// workloadsIn returns the workloads of the given kinds in a namespace, or in all namespaces if namespace is empty.
func (g *gatherer) workloadsIn(ctx context.Context, namespace string, of ...string) (all []*Workload) {
	for _, kind := range of {
		found, err := g.namespaced.Do(objectKey{kind, types.NamespacedName{Namespace: namespace}}, func() ([]*Workload, error) {
			return kinds[kind].list(ctx, g.Client, client.InNamespace(namespace))
		})
		g.Gaps.record(err)
		all = append(all, found...)
	}
	return all
}
