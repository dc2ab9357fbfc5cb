package installed

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/pkg/errors"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/cli/run"
	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/cluster/watch"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/lease"
)

var (
	deployments      = appsv1.SchemeGroupVersion.WithResource("deployments")
	deploymentsRight = finding.RightTo("list", deployments.GroupResource())
)

func deploymentMirror(c *kube.Client) *watch.Mirror[appsv1.Deployment] {
	return watch.MirrorOf[appsv1.Deployment](c, func() *rest.Request {
		return c.Get(deployments, "").Param("labelSelector", workload.InjectorLabels.String())
	})
}

// deployment is an injector's Deployment at one generation.
type deployment struct {
	Record
	generation int64
	replicas   int32
	// fromOurChart is false for a Deployment of cert-manager's chart.
	fromOurChart bool
}

// describe reads the daemon's flags from a Deployment, and their files from the ConfigMaps that the Deployment mounts.
func (r *Reader) describe(ctx context.Context, d *appsv1.Deployment) deployment {
	if known := r.described[d.UID]; known.generation == d.Generation {
		return known
	}
	pod := d.Spec.Template.Spec
	container := pod.Containers[max(0, slices.IndexFunc(pod.Containers, func(c corev1.Container) bool {
		return strings.HasSuffix(c.Name, "cainjector")
	}))]
	settings, leaseKey, err := run.Describe(d.Namespace, arguments(container, d.Namespace), func(file string) ([]byte, error) {
		name, key, found := mountedKey(pod, container, file)
		if !found {
			return nil, errors.New("the file is in no ConfigMap that the Pod mounts")
		}
		configMap, err := kube.Get[corev1.ConfigMap](ctx, r.client, d.Namespace, name)
		return []byte(configMap.Data[key]), err
	})
	flagged := lease.ParseFingerprints(settings.Distrust...)
	described := deployment{
		Record: Record{
			Kind: KindDeployment, Key: client.ObjectKeyFromObject(d), Settings: &settings, Unreadable: err, Revoked: flagged, Flagged: flagged,
			Lease: leaseKey, account: types.NamespacedName{Namespace: d.Namespace, Name: cmp.Or(pod.ServiceAccountName, "default")},
		},
		generation: d.Generation, replicas: ptr.Deref(d.Spec.Replicas, 1), fromOurChart: d.Labels["app.kubernetes.io/component"] == "injector",
	}
	r.described[d.UID] = described
	return described
}

// record returns the Deployment's record with its rank. A Deployment of cert-manager's chart counts as ours if one of its
// Pods has announced itself on its Lease.
func (d deployment) record(leases []lease.State) Record {
	ours := d.fromOurChart || slices.ContainsFunc(leases, func(l lease.State) bool {
		return l.Key == d.Lease && strings.HasPrefix(l.Announcer, d.Key.Name+"-")
	})
	certManagerLeads := slices.ContainsFunc(leases, func(l lease.State) bool {
		return l.Key == d.Lease && l.Leader != nil && !l.Leader.IsOurs()
	})
	switch {
	case d.replicas == 0 && ours:
		d.rank = scaledToZero
	case ours:
		d.rank = deployed
	case d.replicas == 0 || certManagerLeads:
		d.rank = noSettings
	default:
		d.rank = certManagerLabels
	}
	return d.Record
}

// arguments returns the arguments of a container's program. It expands the variables whose values are known.
func arguments(container corev1.Container, namespace string) []string {
	var variables []string
	for _, v := range slices.Backward(container.Env) { // The last variable of a name wins.
		switch {
		case v.ValueFrom == nil:
			variables = append(variables, "$("+v.Name+")", v.Value)
		case v.ValueFrom.FieldRef != nil && v.ValueFrom.FieldRef.FieldPath == "metadata.namespace":
			variables = append(variables, "$("+v.Name+")", namespace)
		}
	}
	expand := strings.NewReplacer(variables...).Replace
	args := slices.Concat(container.Command[min(1, len(container.Command)):], container.Args)
	for i, arg := range args {
		args[i] = expand(arg)
	}
	return args
}

// mountedKey returns the ConfigMap and the key that a container sees as a file.
func mountedKey(pod corev1.PodSpec, container corev1.Container, file string) (configMap, key string, found bool) {
	// If several mounts cover the file, the deepest mount hides the others.
	var mount corev1.VolumeMount
	for _, m := range container.VolumeMounts {
		rest, covers := strings.CutPrefix(path.Clean(file)+"/", path.Clean(m.MountPath)+"/")
		if covers && len(m.MountPath) > len(mount.MountPath) {
			mount, key = m, path.Join(m.SubPath, rest)
		}
	}
	i := slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name && v.ConfigMap != nil })
	if i < 0 {
		return "", "", false
	}
	source := pod.Volumes[i].ConfigMap
	if item := slices.IndexFunc(source.Items, func(item corev1.KeyToPath) bool { return item.Path == key }); item >= 0 {
		return source.Name, source.Items[item].Key, true
	}
	return source.Name, key, len(source.Items) == 0
}
