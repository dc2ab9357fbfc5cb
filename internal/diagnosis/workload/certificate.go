package workload

import (
	"cmp"
	"context"
	"path"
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
		SecretName string   `json:"secretName"`
		DNSNames   []string `json:"dnsNames"`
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
	all, err := g.certificatesIn(ctx, namespace)
	g.Gaps.note(err)
	i := slices.IndexFunc(all, match)
	if i < 0 {
		return nil
	}
	name, ref := "Certificate "+namespace+"/"+all[i].Metadata.Name, all[i].Spec.IssuerRef
	sentences := append([]string{name + " is to make the Secret"}, all[i].unready("It")...)
	if cmp.Or(ref.Group, certManager.Group) != certManager.Group {
		return sentences
	}

	kind := cmp.Or(ref.Kind, "Issuer")
	if kind != "Issuer" {
		namespace = ""
	}
	issuers := certManager.WithResource(strings.ToLower(kind) + "s")
	issuer, err := g.issuers.Do(path.Join(kind, namespace, ref.Name), func() (*certManagerObject, error) {
		read := &certManagerObject{}
		return read, kube.Read(ctx, g.Client.Get(issuers, namespace).Name(ref.Name), read)
	})
	if apierrors.IsNotFound(err) {
		return append(sentences, "Its "+kind+" "+ref.Name+" does not exist")
	} else if !g.Gaps.note(kube.Needing(finding.RightTo("get", issuers.GroupResource()), err)) {
		return sentences
	}
	return append(sentences, issuer.unready("Its "+kind+" "+ref.Name)...)
}

// CertificateCovering returns the name of the first Certificate in a namespace whose dnsNames are accepted, or "". The cluster
// may have no Certificates, and the user may not be allowed to list them.
func (r *Reader) CertificateCovering(ctx context.Context, namespace string, accepts func(dnsNames []string) bool) string {
	all, _ := r.certificatesIn(ctx, namespace)
	if i := slices.IndexFunc(all, func(c certManagerObject) bool { return accepts(c.Spec.DNSNames) }); i >= 0 {
		return all[i].Metadata.Name
	}
	return ""
}

func (r *Reader) certificatesIn(ctx context.Context, namespace string) ([]certManagerObject, error) {
	return r.certificates.Do(namespace, func() ([]certManagerObject, error) {
		var list struct {
			Items []certManagerObject `json:"items"`
		}
		resource := certManager.WithResource("certificates")
		err := kube.Read(ctx, r.Client.Get(resource, namespace), &list)
		return list.Items, kube.Needing(finding.RightTo("list", resource.GroupResource()), err)
	})
}
