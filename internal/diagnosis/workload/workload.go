package workload

import (
	"context"
	"encoding/json"
	"math"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/deployer"
	"github.com/cainjector/cainjector/internal/finding"
)

// The kinds of workload, as kubectl names them.
const (
	Deployment  = "deployment"
	StatefulSet = "statefulset"
	DaemonSet   = "daemonset"
)

var (
	kindNames = []string{Deployment, StatefulSet, DaemonSet}
	kinds     = map[string]kindReader{
		Deployment: readerOf(fromDeployment), StatefulSet: readerOf(fromStatefulSet), DaemonSet: readerOf(fromDaemonSet),
	}
)

// kindReader reads the workloads of one kind.
type kindReader struct {
	get    func(context.Context, *kube.Client, types.NamespacedName) (*Workload, error)
	list   func(context.Context, *kube.Client, ...client.ListOption) ([]*Workload, error)
	decode func(json.RawMessage) (*Workload, error)
}

func readerOf[T any, P kube.Object[T]](reduce func(P) *Workload) kindReader {
	return kindReader{
		get: func(ctx context.Context, api *kube.Client, key types.NamespacedName) (*Workload, error) {
			object, err := kube.Get[T, P](ctx, api, key.Namespace, key.Name)
			return reduce(object), err
		},
		list: func(ctx context.Context, api *kube.Client, options ...client.ListOption) ([]*Workload, error) {
			return kube.ListAs(ctx, api, reduce, options...)
		},
		decode: func(data json.RawMessage) (*Workload, error) {
			object := new(T)
			err := kube.Decode(data, object)
			return reduce(object), err
		},
	}
}

const revisionAnnotation = "deployment.kubernetes.io/revision"

// Workload is the reduced form of a Deployment, a StatefulSet or a DaemonSet.
type Workload struct {
	Kind string
	// Object has the workload's name, UID and resource version.
	Object    corev1.ObjectReference
	Created   time.Time
	PodLabels labels.Set
	// Template is the reduced Pod template.
	Template Pod
	// Role is what the rest of the cluster needs the workload for, if its template shows that.
	Role     Role
	Deployer deployer.Deployer
	// Replicas is how many Pods the workload wants, Ready is how many are ready, and MaxUnavailable is how many a rollout
	// may take down at once.
	Replicas, Ready, MaxUnavailable int32
	Paused, Recreate, OnDelete      bool
	// UnknownStrategy is true if the workload has an update strategy that this release does not know.
	UnknownStrategy bool
	// Operator names the operator that controls the workload and would undo a change to it, as in "ClusterServiceVersion
	// shop". It is empty if there is no operator.
	Operator string
	// Partitioned is true if a rollout leaves some Pods as they are.
	Partitioned bool
	// RollingOut is true while some Pods do not have the latest template. Available is true once all the wanted Pods are
	// available.
	RollingOut, Available bool
	// HasDeadline is true if Kubernetes tracks the rollout's progress deadline. DeadlineExceeded is true once that deadline
	// has passed.
	HasDeadline, DeadlineExceeded bool
	// RolledOut is when the latest rollout of a Deployment ended, or zero.
	RolledOut time.Time
	// CreateFailure is the message of the condition that says why the workload's Pods cannot be created, or empty.
	CreateFailure string
	Restarts      RestartRecord
	// RecordUndone is true if Restarts had to be restored from a RestartLog. LastWriter is the latest field manager other
	// than ours.
	RecordUndone bool
	LastWriter   string

	revision string
	// template is the whole Pod template as protobuf, which takes a fraction of the memory of the Go type.
	template []byte
}

// String returns KIND/NAME, as kubectl takes it.
func (w *Workload) String() string {
	return w.Kind + "/" + w.Object.Name
}

// Describe names the workload in a sentence, as in "Deployment shop/webhook".
func (w *Workload) Describe() string {
	return w.Object.Kind + " " + w.Key().String()
}

// AsObject returns the workload, for a command to act on.
func (w *Workload) AsObject() finding.Object {
	return finding.Object{Noun: w.Object.Kind, Resource: w.Kind, Key: w.Key(), Deployer: w.Deployer}
}

// Key returns the workload's namespace and name.
func (w *Workload) Key() types.NamespacedName {
	return types.NamespacedName{Namespace: w.Object.Namespace, Name: w.Object.Name}
}

// PodTemplate returns the whole Pod template.
func (w *Workload) PodTemplate() (template corev1.PodTemplateSpec) {
	_ = template.Unmarshal(w.template) // newWorkload encoded the template.
	return template
}

// Decode reads a workload of a kind from a manifest.
func Decode(kind string, data json.RawMessage) (*Workload, error) {
	return kinds[kind].decode(data)
}

func newWorkload(kind string, meta metav1.ObjectMeta, template corev1.PodTemplateSpec, replicas, ready int32) *Workload {
	encoded, _ := template.Marshal() // Generated code does not fail.
	operator := operatorOf(meta)
	return &Workload{
		template: encoded, Role: roleOf(kind, types.NamespacedName{Namespace: meta.Namespace, Name: meta.Name}, template),
		Kind: strings.ToLower(kind),
		Object: corev1.ObjectReference{
			APIVersion: appsv1.SchemeGroupVersion.String(), Kind: kind,
			Namespace: meta.Namespace, Name: meta.Name, UID: meta.UID, ResourceVersion: meta.ResourceVersion,
		},
		Created:    meta.CreationTimestamp.Time,
		PodLabels:  labels.Merge(template.Labels, nil),
		Template:   fromTemplate(meta.Namespace, template),
		Deployer:   deployer.Of(&meta).ControlledBy(operator),
		Replicas:   replicas,
		Ready:      ready,
		Restarts:   decodeRecord(meta.Annotations[RestartedKey]),
		Operator:   operator,
		LastWriter: lastWriter(meta),
		revision:   meta.Annotations[revisionAnnotation],
	}
}

func operatorOf(meta metav1.ObjectMeta) string {
	if owner := metav1.GetControllerOf(&meta); owner != nil {
		return owner.Kind + " " + owner.Name
	}
	for key := range meta.Labels { // OLM's owner reference does not have controller: true.
		if key == "olm.owner" || key == "olm.managed" || strings.HasPrefix(key, "operators.coreos.com/") {
			return "OLM"
		}
	}
	return ""
}

func lastWriter(meta metav1.ObjectMeta) (manager string) {
	var latest time.Time
	for _, entry := range meta.ManagedFields {
		if entry.Manager != fieldManager && entry.Subresource == "" && entry.Time != nil && !entry.Time.Time.Before(latest) {
			manager, latest = entry.Manager, entry.Time.Time
		}
	}
	return manager
}

// isUnknown reports whether a strategy is neither RollingUpdate nor other, the second strategy of the workload's kind.
func isUnknown[T ~string](strategy, other T) bool {
	return strategy != "" && strategy != "RollingUpdate" && strategy != other
}

// scaled returns a number of Pods that may be given as a percentage of total. It ignores errors, since the API server has
// validated the value.
func scaled(value *intstr.IntOrString, total int32, roundUp bool) int32 {
	n, _ := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(value, intstr.FromInt32(1)), int(total), roundUp)
	return int32(n)
}

func fromDeployment(d *appsv1.Deployment) *Workload {
	w := newWorkload("Deployment", d.ObjectMeta, d.Spec.Template, ptr.Deref(d.Spec.Replicas, 1), d.Status.ReadyReplicas)
	w.Paused, w.Recreate = d.Spec.Paused, d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType
	w.UnknownStrategy = isUnknown(d.Spec.Strategy.Type, appsv1.RecreateDeploymentStrategyType)
	if rolling := d.Spec.Strategy.RollingUpdate; rolling != nil {
		w.MaxUnavailable = scaled(rolling.MaxUnavailable, w.Replicas, false)
		if w.MaxUnavailable == 0 && scaled(rolling.MaxSurge, w.Replicas, true) == 0 {
			w.MaxUnavailable = 1 // The controller could do nothing otherwise.
		}
	}
	observed := d.Status.ObservedGeneration >= d.Generation
	w.RollingOut = !observed || d.Status.UpdatedReplicas < w.Replicas || d.Status.Replicas > d.Status.UpdatedReplicas
	w.Available = d.Status.AvailableReplicas >= w.Replicas
	w.HasDeadline = !w.Paused && ptr.Deref(d.Spec.ProgressDeadlineSeconds, math.MaxInt32) != math.MaxInt32
	for _, c := range d.Status.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
			w.CreateFailure = c.Message
		} else if c.Type == appsv1.DeploymentProgressing && observed {
			w.DeadlineExceeded = c.Reason == "ProgressDeadlineExceeded"
			// Once a rollout is complete, a Pod that becomes unavailable starts no new deadline.
			if c.Reason == "NewReplicaSetAvailable" {
				w.HasDeadline, w.RolledOut = false, c.LastUpdateTime.Time
			}
		}
	}
	return w
}

func fromStatefulSet(s *appsv1.StatefulSet) *Workload {
	w := newWorkload("StatefulSet", s.ObjectMeta, s.Spec.Template, ptr.Deref(s.Spec.Replicas, 1), s.Status.ReadyReplicas)
	rolling := ptr.Deref(s.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	w.OnDelete, w.Partitioned = s.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType, ptr.Deref(rolling.Partition, 0) > 0
	w.UnknownStrategy = isUnknown(s.Spec.UpdateStrategy.Type, appsv1.OnDeleteStatefulSetStrategyType)
	w.MaxUnavailable = max(1, scaled(rolling.MaxUnavailable, w.Replicas, true))
	w.RollingOut = s.Status.ObservedGeneration < s.Generation || s.Status.UpdatedReplicas < w.Replicas
	w.Available = s.Status.AvailableReplicas >= w.Replicas
	return w
}

func fromDaemonSet(d *appsv1.DaemonSet) *Workload {
	w := newWorkload("DaemonSet", d.ObjectMeta, d.Spec.Template, d.Status.DesiredNumberScheduled, d.Status.NumberReady)
	rolling := ptr.Deref(d.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateDaemonSet{})
	w.OnDelete = d.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType
	w.UnknownStrategy = isUnknown(d.Spec.UpdateStrategy.Type, appsv1.OnDeleteDaemonSetStrategyType)
	w.MaxUnavailable = scaled(rolling.MaxUnavailable, w.Replicas, true)
	w.RollingOut = d.Status.ObservedGeneration < d.Generation || d.Status.UpdatedNumberScheduled < w.Replicas
	w.Available = d.Status.NumberAvailable >= w.Replicas
	return w
}
