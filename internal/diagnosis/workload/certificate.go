package workload

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/text"
)

var certManager = schema.GroupVersion{Group: "cert-manager.io", Version: "v1"}

// certManagerObject is what is decoded of a Certificate or an issuer.
type certManagerObject struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		SecretName string `json:"secretName"`
		IssuerRef  struct {
			Group string `json:"group"`
			Kind  string `json:"kind"`
			Name  string `json:"name"`
		} `json:"issuerRef"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

// unready returns a sentence on the object, unless it is Ready.
func (o certManagerObject) unready(name string) []string {
	switch ready := meta.FindStatusCondition(o.Status.Conditions, "Ready"); {
	case ready == nil:
		return []string{name + " has no Ready condition, so its controller may not be running"}
	case ready.Status != metav1.ConditionTrue:
		return []string{name + " is not Ready: " + text.ClipMiddle(ready.Message, maxLogLineLength)}
	}
	return nil
}

// explainSecrets finds out why those of a Pod's Secrets that are missing or have expired were not issued.
func (g *gathering) explainSecrets(ctx context.Context, pod *Pod) {
	for i, mount := range pod.Mounts {
		expired := mount.Secret != nil && len(mount.Secret.Certificates[corev1.TLSCertKey]) > 0 &&
			mount.Secret.Certificates[corev1.TLSCertKey][0].Expired(g.Client.Now())
		if mount.Missing || expired {
			pod.Mounts[i].Issuance = g.issuance(ctx, pod.Key.Namespace, func(c certManagerObject) bool { return c.Spec.SecretName == mount.Name })
		}
	}
}

// Issuance says why a Certificate has not been issued or renewed, as far as it and its issuer tell.
func (r *Reader) Issuance(ctx context.Context, certificate types.NamespacedName) []string {
	isNamed := func(c certManagerObject) bool { return c.Metadata.Name == certificate.Name }
	return (&gathering{Reader: r}).issuance(ctx, certificate.Namespace, isNamed)
}

func (g *gathering) issuance(ctx context.Context, namespace string, match func(certManagerObject) bool) []string {
	var list struct {
		Items []certManagerObject `json:"items"`
	}
	certificates := certManager.WithResource("certificates")
	g.Gaps.note(kube.Needing(finding.RightTo("list", certificates.GroupResource()), kube.Read(ctx, g.Client.Get(certificates, namespace), &list)))
	i := slices.IndexFunc(list.Items, match)
	if i < 0 {
		return nil
	}
	name, ref := "Certificate "+namespace+"/"+list.Items[i].Metadata.Name, list.Items[i].Spec.IssuerRef
	sentences := append([]string{name + " is to make the Secret"}, list.Items[i].unready("It")...)
	if cmp.Or(ref.Group, certManager.Group) != certManager.Group {
		return sentences
	}

	kind := cmp.Or(ref.Kind, "Issuer")
	if kind != "Issuer" {
		namespace = ""
	}
	var issuer certManagerObject
	issuers := certManager.WithResource(strings.ToLower(kind) + "s")
	if err := kube.Read(ctx, g.Client.Get(issuers, namespace).Name(ref.Name), &issuer); apierrors.IsNotFound(err) {
		return append(sentences, "Its "+kind+" "+ref.Name+" does not exist")
	} else if !g.Gaps.note(kube.Needing(finding.RightTo("get", issuers.GroupResource()), err)) {
		return sentences
	}
	return append(sentences, issuer.unready("Its "+kind+" "+ref.Name)...)
}
