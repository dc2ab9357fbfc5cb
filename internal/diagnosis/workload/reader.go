package workload

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/finding"
)

// maxListedPods bounds what is read of a Service whose selector matches a great many.
const maxListedPods = 50

const pageSize = 250

var (
	pods        = corev1.SchemeGroupVersion.WithResource("pods")
	secrets     = corev1.SchemeGroupVersion.WithResource("secrets")
	namespaces  = corev1.SchemeGroupVersion.WithResource("namespaces")
	replicaSets = appsv1.SchemeGroupVersion.WithResource("replicasets")
)

// Request says what to find out about one Service.
type Request struct {
	Namespace string
	// Pods are those behind its ready endpoints.
	Pods []types.NamespacedName
	// Selector, if set, asks for the Pods and the workloads that it matches.
	Selector labels.Set
	// Owners asks for the Pods' owners and Secrets.
	Owners bool
	// Investigate also asks for Events, logs and Certificates. Only a command may: a log can hold secrets, and costs rights that the daemon
	// lacks.
	Investigate bool
	// Policies asks for the namespace's NetworkPolicies. Services asks for those of all namespaces, and whether this one exists.
	Policies, Services bool
}

// Evidence is what was found. What could not be read is absent.
type Evidence struct {
	Pods map[types.NamespacedName]*Pod
	// Selected and Workloads are what the selector matches. Listed is true if the Pods could be listed.
	Selected  []*Pod
	Workloads []*Workload
	Listed    bool
	// Unselected are the namespace's other workloads.
	Unselected []*Workload
	// Policies and Services are nil unless they were listed.
	Policies      []networkingv1.NetworkPolicy
	Services      []Service
	NamespaceGone bool
	Gaps          Gaps
	// OwnersUnread is true if the gaps cover some Pod or its owner.
	OwnersUnread bool
}

// Reader reads each object once, so it serves for one check. It is safe for concurrent use.
type Reader struct {
	Client *kube.Client
	// SecretsIn reports whether the Secrets of a namespace are within the injector's scope.
	SecretsIn func(namespace string) bool
	// Restarts, if set, has the restarts that a workload's own record may have lost.
	Restarts *RestartLog

	pods       kube.Once[types.NamespacedName, Pod]
	secrets    kube.Once[types.NamespacedName, *Secret]
	metadata   kube.Once[objectKey, metav1.ObjectMeta]
	workloads  kube.Once[objectKey, *Workload]
	services   kube.Once[struct{}, []Service]
	namespaced kube.Once[objectKey, []*Workload]
}

type objectKey struct {
	resource schema.GroupVersionResource
	types.NamespacedName
}

// gathering is the work on one Request.
type gathering struct {
	*Reader
	Evidence
}

// Gather never fails: the evidence says what it lacks.
func (r *Reader) Gather(ctx context.Context, request Request) Evidence {
	g := gathering{Reader: r, Evidence: Evidence{Pods: map[types.NamespacedName]*Pod{}}}
	for _, key := range request.Pods {
		pod, err := r.pods.Do(key, func() (Pod, error) {
			var pod corev1.Pod
			err := kube.Read(ctx, r.Client.Get(pods, key.Namespace).Name(key.Name), &pod)
			return newPod(&pod, r.Client.Now()), err
		})
		if !g.succeeded("get", pods, err) {
			continue
		}
		if g.Pods[key] = &pod; request.Owners {
			g.complete(ctx, &pod)
		}
	}
	if len(request.Selector) > 0 {
		g.list(ctx, request)
	}
	if request.Services {
		_, err := r.metadataOf(ctx, objectKey{namespaces, types.NamespacedName{Name: request.Namespace}})
		g.NamespaceGone = !g.succeeded("get", namespaces, err) && apierrors.IsNotFound(err)
	}
	if request.Investigate {
		g.investigate(ctx, request)
	}
	return g.Evidence
}

// succeeded takes note of a failed read, unless the object merely does not exist.
func (g *gathering) succeeded(verb string, resource schema.GroupVersionResource, err error) bool {
	switch {
	case apierrors.IsForbidden(err):
		right := finding.RightTo(verb, resource.GroupResource())
		right.Resource, right.Subresource, _ = strings.Cut(right.Resource, "/")
		g.Gaps.add(Gaps{MissingRights: []finding.Right{right}})
	case err != nil && !apierrors.IsNotFound(err):
		g.Gaps.add(Gaps{Failed: []string{resource.Resource}})
	}
	if err != nil && !apierrors.IsNotFound(err) && (resource == pods || resource.Group == appsv1.GroupName) {
		g.OwnersUnread = true
	}
	return err == nil
}

// complete adds a Pod's owner and its Secrets.
func (g *gathering) complete(ctx context.Context, pod *Pod) {
	pod.Mounts = slices.Clone(pod.Mounts)
	for i, mount := range pod.Mounts {
		key := types.NamespacedName{Namespace: pod.Key.Namespace, Name: mount.Name}
		if !g.SecretsIn(key.Namespace) {
			g.Gaps.add(Gaps{OutOfScope: []string{key.Namespace}})
			break
		}
		secret, err := g.secrets.Do(key, func() (*Secret, error) {
			var secret corev1.Secret
			err := kube.Read(ctx, g.Client.Get(secrets, key.Namespace).Name(key.Name), &secret)
			return newSecret(&secret), err
		})
		if pod.Mounts[i].Missing = apierrors.IsNotFound(err); g.succeeded("get", secrets, err) {
			pod.Mounts[i].Secret = secret
		}
	}

	kind, name, _ := strings.Cut(pod.Controller, "/")
	var revision string
	if kind == "replicaset" {
		replicaSet, err := g.metadataOf(ctx, objectKey{replicaSets, types.NamespacedName{Namespace: pod.Key.Namespace, Name: name}})
		if !g.succeeded("get", replicaSets, err) {
			return
		}
		pod.Controller, revision = cmp.Or(controllerOf(&replicaSet), pod.Controller), replicaSet.Annotations[revisionAnnotation]
		kind, name, _ = strings.Cut(pod.Controller, "/")
	}
	if slices.Contains(kinds, kind) {
		if owner, err := g.Workload(ctx, kind, types.NamespacedName{Namespace: pod.Key.Namespace, Name: name}); g.succeeded("get",
			resourceOf(kind), err) {
			pod.Owner, pod.Outdated = owner, revision != "" && owner.revision != "" && revision != owner.revision
		}
	}
}

func (r *Reader) metadataOf(ctx context.Context, key objectKey) (metav1.ObjectMeta, error) {
	return r.metadata.Do(key, func() (metav1.ObjectMeta, error) {
		var object metav1.PartialObjectMetadata
		err := kube.Read(ctx, r.Client.Get(key.resource, key.Namespace).Name(key.Name), &object)
		object.ManagedFields = nil
		return object.ObjectMeta, err
	})
}

// Workload reads one.
func (r *Reader) Workload(ctx context.Context, kind string, key types.NamespacedName) (*Workload, error) {
	return r.workloads.Do(objectKey{resourceOf(kind), key}, func() (*Workload, error) {
		var data json.RawMessage
		if err := kube.Read(ctx, r.Client.Get(resourceOf(kind), key.Namespace).Name(key.Name), &data); err != nil {
			return nil, err
		}
		w, err := Decode(kind, data)
		if err == nil {
			r.Restarts.restore(w)
		}
		return w, err
	})
}

// selectedPods returns some of those that a selector matches, and that are not terminating.
func (g *gathering) selectedPods(ctx context.Context, namespace string, selector labels.Selector) (found []*Pod) {
	var list corev1.PodList
	matching := g.Client.Get(pods, namespace).Param("labelSelector", selector.String()).Param("limit", strconv.Itoa(maxListedPods))
	g.Listed = g.succeeded("list", pods, kube.Read(ctx, matching, &list))
	for i := range list.Items {
		if pod := newPod(&list.Items[i], g.Client.Now()); pod.State != Terminating {
			found = append(found, &pod)
		}
	}
	return found
}

func (g *gathering) listPods(ctx context.Context, namespace string, selector labels.Selector) {
	g.Selected = g.selectedPods(ctx, namespace, selector)
	for _, pod := range g.Selected {
		g.complete(ctx, pod)
	}
}

// list finds the Pods that a selector matches, and the workloads whose Pods it would.
func (g *gathering) list(ctx context.Context, request Request) {
	selector := request.Selector.AsSelectorPreValidated()
	g.listPods(ctx, request.Namespace, selector)
	for _, kind := range kinds {
		for _, w := range g.workloadsIn(ctx, kind, request.Namespace) {
			if selector.Matches(w.PodLabels) {
				g.Workloads = append(g.Workloads, w)
			} else {
				g.Unselected = append(g.Unselected, w)
			}
		}
	}
}

// eachItem visits the objects of a resource in all namespaces, which it reads in pages.
func eachItem[T any](ctx context.Context, client *kube.Client, resource schema.GroupVersionResource, visit func(*T)) error {
	for next, more := "", true; more; more = next != "" {
		var page struct {
			Metadata metav1.ListMeta `json:"metadata"`
			Items    []T             `json:"items"`
		}
		if err := kube.Read(ctx, client.Get(resource, "").Param("limit", strconv.Itoa(pageSize)).Param("continue", next), &page); err != nil {
			return err
		}
		for i := range page.Items {
			visit(&page.Items[i])
		}
		next = page.Metadata.Continue
	}
	return nil
}

// listWorkloads takes "" for all namespaces, and for any labels.
func listWorkloads(ctx context.Context, client *kube.Client, kind, namespace, selector string) (found []*Workload, _ error) {
	for next, more := "", true; more; more = next != "" {
		page := emptyList(kind)
		request := client.Get(resourceOf(kind), namespace).Param("labelSelector", selector)
		if err := kube.ReadProtobuf(ctx, request.Param("limit", strconv.Itoa(pageSize)).Param("continue", next), page); err != nil {
			return nil, err
		}
		found, next = append(found, fromList(page)...), page.GetContinue()
	}
	return found, nil
}

func (g *gathering) workloadsIn(ctx context.Context, kind, namespace string) []*Workload {
	all, err := g.namespaced.Do(objectKey{resourceOf(kind), types.NamespacedName{Namespace: namespace}}, func() ([]*Workload, error) {
		return listWorkloads(ctx, g.Client, kind, namespace, "")
	})
	g.succeeded("list", resourceOf(kind), err)
	return all
}
