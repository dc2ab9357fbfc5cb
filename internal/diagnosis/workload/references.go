package workload

import (
	"context"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/cainjector/cainjector/internal/cluster/kube"
)

// Reference names an object without which a Pod is not created, or does not start.
type Reference struct {
	Kind schema.GroupVersionKind
	types.NamespacedName
}

// String names the object in a sentence, as in "Secret shop/tls".
func (r Reference) String() string {
	return r.Kind.Kind + " " + path.Join(r.Namespace, r.Name)
}

// References returns the objects that the workload's Pods require. It leaves out the ServiceAccount "default", which
// Kubernetes creates again.
func (w *Workload) References() (references []Reference) {
	add := func(kind schema.GroupVersionKind, namespace, name string) {
		if r := (Reference{kind, types.NamespacedName{Namespace: namespace, Name: name}}); name != "" && !slices.Contains(references, r) {
			references = append(references, r)
		}
	}
	require := func(kind, name string, optional *bool) {
		if !ptr.Deref(optional, false) {
			add(corev1.SchemeGroupVersion.WithKind(kind), w.Object.Namespace, name)
		}
	}
	pod := w.PodTemplate().Spec
	add(schedulingv1.SchemeGroupVersion.WithKind("PriorityClass"), "", pod.PriorityClassName)
	add(nodev1.SchemeGroupVersion.WithKind("RuntimeClass"), "", ptr.Deref(pod.RuntimeClassName, ""))
	require("ServiceAccount", pod.ServiceAccountName, new(pod.ServiceAccountName == "default"))
	for _, mount := range w.Template.Mounts {
		require("Secret", mount.Name, &mount.Optional)
	}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		visitEnvironment(container, require)
		for _, volume := range pod.Volumes { // The kubelet sets up only the volumes that a container uses.
			if slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume.Name }) {
				visitVolume(volume, require)
			}
		}
	}
	return references
}

// visitor is called for each object in the Pod's namespace that the Pod refers to.
type visitor func(kind, name string, optional *bool)

func visitEnvironment(container corev1.Container, visit visitor) {
	for _, source := range container.EnvFrom {
		if secret := source.SecretRef; secret != nil {
			visit("Secret", secret.Name, secret.Optional)
		}
		if configMap := source.ConfigMapRef; configMap != nil {
			visit("ConfigMap", configMap.Name, configMap.Optional)
		}
	}
	for _, variable := range container.Env {
		source := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{})
		if secret := source.SecretKeyRef; secret != nil {
			visit("Secret", secret.Name, secret.Optional)
		}
		if configMap := source.ConfigMapKeyRef; configMap != nil {
			visit("ConfigMap", configMap.Name, configMap.Optional)
		}
	}
}

// visitVolume visits the objects that a volume refers to. It leaves out Secrets, which are among the Pod's Mounts.
func visitVolume(volume corev1.Volume, visit visitor) {
	if claim := volume.PersistentVolumeClaim; claim != nil {
		visit("PersistentVolumeClaim", claim.ClaimName, nil)
	}
	if configMap := volume.ConfigMap; configMap != nil {
		visit("ConfigMap", configMap.Name, configMap.Optional)
	}
	for _, source := range ptr.Deref(volume.Projected, corev1.ProjectedVolumeSource{}).Sources {
		if configMap := source.ConfigMap; configMap != nil {
			visit("ConfigMap", configMap.Name, configMap.Optional)
		}
	}
}

// missingReferences returns the objects that a workload's Pods require, and that do not exist.
func (g *gatherer) missingReferences(ctx context.Context, w *Workload) []Reference {
	return slices.DeleteFunc(w.References(), func(r Reference) bool {
		missing, err := g.references.Do(r, func() (bool, error) { return kube.IsMissing(ctx, g.Client, r.Kind, r.NamespacedName) })
		return !g.Gaps.record(err) || !missing
	})
}
