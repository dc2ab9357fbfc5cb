package installed

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestArgumentsAreExpandedAsTheKubeletWould(t *testing.T) {
	container := corev1.Container{
		Command: []string{"/cainjector", "run"},
		Args:    []string{"--namespace=$(POD_NAMESPACE),$(MORE)", "--distrust=$(FROM_SECRET)"},
		Env: []corev1.EnvVar{
			{Name: "POD_NAMESPACE", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.namespace"}}},
			{Name: "MORE", Value: "first"},
			{Name: "MORE", Value: "last"},
			{Name: "FROM_SECRET", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{}}},
		},
	}
	if got, want := arguments(container, "own"), []string{"run", "--namespace=own,last", "--distrust=$(FROM_SECRET)"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMountedKey(t *testing.T) {
	volume := func(name string, items ...corev1.KeyToPath) corev1.Volume {
		source := &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}, Items: items}
		return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{ConfigMap: source}}
	}
	pod := corev1.PodSpec{Volumes: []corev1.Volume{volume("whole"), volume("items", corev1.KeyToPath{Key: "key", Path: "dir/file"}), {Name: "other"}}}
	container := corev1.Container{VolumeMounts: []corev1.VolumeMount{
		{Name: "other", MountPath: "/etc/a/hidden"},
		{Name: "whole", MountPath: "/etc/a/"},
		{Name: "whole", MountPath: "/single.yaml", SubPath: "kinds.yaml"},
		{Name: "items", MountPath: "/items"},
	}}
	for file, want := range map[string]string{
		"/etc/a/kinds.yaml": "whole/kinds.yaml", "/single.yaml": "whole/kinds.yaml", "/items/dir/file": "items/key",
		"/items/key": "", "/etc/a/hidden/kinds.yaml": "", "/etc/ab": "", "kinds.yaml": "",
	} {
		var got string
		if configMap, key, found := mountedKey(pod, container, file); found {
			got = configMap + "/" + key
		}
		if got != want {
			t.Errorf("%s is %q, want %q", file, got, want)
		}
	}
}
