package workload

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/finding"
)

// The kinds of cert-manager's own issuers.
const (
	NamespacedIssuer = "Issuer"
	ClusterIssuer    = "ClusterIssuer"
)

const (
	// maxIssuers is the most CA issuers that are followed upwards. A limit is needed because issuers may form a cycle.
	maxIssuers = 5
	// defaultCertManagerNamespace is where cert-manager keeps the Secrets of ClusterIssuers, if its Deployment cannot be seen.
	defaultCertManagerNamespace = "cert-manager"
)

// certManagerController matches the labels that cert-manager's chart and manifest give its controller.
var certManagerController = labels.SelectorFromSet(labels.Set{
	"app.kubernetes.io/name": "cert-manager", "app.kubernetes.io/component": "controller",
})

// Issuance is a Secret, and everything that takes part in issuing it. A field is zero if its object could not be read.
type Issuance struct {
	Secret *Secret
	// Certificate is zero for a CA issuer's Secret that cert-manager did not issue.
	Certificate Certificate
	// IssuerMissing is true if the issuer does not exist. IssuerMessage says why the issuer is not Ready.
	IssuerMissing bool
	IssuerMessage string
	// CA is the issuance of the Secret that the issuer signs with. It is nil unless the issuer is a CA issuer.
	CA *Issuance
	// Controller has cert-manager's Deployment and Pods.
	Controller Evidence
}

// issuerObject is the part of an Issuer or a ClusterIssuer that is decoded.
type issuerObject struct {
	Spec struct {
		CA struct {
			SecretName string `json:"secretName"`
		} `json:"ca"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

// Issuance returns the issuance of a Certificate's Secret, or nil if the Certificate was not found.
func (r *Reader) Issuance(ctx context.Context, certificate types.NamespacedName) *Issuance {
	all := r.Certificates(ctx, certificate.Namespace)
	i := slices.IndexFunc(all, func(c Certificate) bool { return c.Key == certificate })
	if i < 0 {
		return nil
	}
	return (&gatherer{Reader: r}).issuance(ctx, types.NamespacedName{Namespace: certificate.Namespace, Name: all[i].SecretName}, maxIssuers)
}

// addIssuances adds the issuance of each of a Pod's Secrets that cert-manager has issued, or that is missing.
func (g *gatherer) addIssuances(ctx context.Context, pod *Pod) {
	for i, mount := range pod.Mounts {
		if !mount.Missing && (mount.Secret == nil || mount.Secret.IssuedFor == "") {
			continue
		}
		issuance := g.issuance(ctx, types.NamespacedName{Namespace: pod.Key.Namespace, Name: mount.Name}, maxIssuers)
		if issuance.Certificate.Key.Name != "" {
			pod.Mounts[i].Issuance = issuance
		}
	}
}

// issuance follows a Secret upwards to its Certificate, its issuer and that issuer's CA, through at most the given number of
// issuers.
func (g *gatherer) issuance(ctx context.Context, secret types.NamespacedName, issuers int) *Issuance {
	found := &Issuance{}
	found.Secret, _ = g.secret(ctx, secret)
	all, err := g.certificatesIn(ctx, secret.Namespace)
	g.Gaps.record(err)
	i := slices.IndexFunc(all, func(c Certificate) bool { return c.SecretName == secret.Name })
	if i < 0 {
		return found
	}
	found.Certificate = all[i]
	found.Controller, _ = g.certManager.Do(struct{}{}, func() (Evidence, error) { return g.controller(ctx, certManagerController), nil })
	ref := found.Certificate.IssuerRef
	if ref.Group != CertManagerAPI.Group || ref.Kind != NamespacedIssuer && ref.Kind != ClusterIssuer {
		return found
	}

	issuer, err := g.issuer(ctx, secret.Namespace, ref)
	found.IssuerMissing = apierrors.IsNotFound(err)
	if !g.Gaps.record(err) {
		return found
	}
	found.IssuerMessage = whyNotReady(issuer.Status.Conditions)
	if ref.Kind == ClusterIssuer {
		secret.Namespace = clusterResourceNamespace(found.Controller)
	}
	secret.Name = issuer.Spec.CA.SecretName
	if secret.Name != "" && issuers > 1 {
		found.CA = g.issuance(ctx, secret, issuers-1)
	}
	return found
}

func (r *Reader) issuer(ctx context.Context, namespace string, ref IssuerRef) (*issuerObject, error) {
	if ref.Kind == ClusterIssuer {
		namespace = ""
	}
	return r.issuers.Do(path.Join(ref.Kind, namespace, ref.Name), func() (*issuerObject, error) {
		resource, issuer := CertManagerAPI.WithResource(strings.ToLower(ref.Kind)+"s"), &issuerObject{}
		err := kube.Read(ctx, r.Client.Get(resource, namespace).Name(ref.Name), issuer)
		return issuer, kube.WithRight(finding.RightTo("get", resource.GroupResource()), err)
	})
}

// clusterResourceNamespace returns where cert-manager keeps the Secrets of ClusterIssuers.
func clusterResourceNamespace(controller Evidence) string {
	if len(controller.Workloads) == 0 {
		return defaultCertManagerNamespace
	}
	w, namespace := controller.Workloads[0], ""
	for _, container := range w.PodTemplate().Spec.Containers {
		for _, arg := range container.Args {
			if value, given := strings.CutPrefix(arg, "--cluster-resource-namespace="); given && value != "$(POD_NAMESPACE)" {
				namespace = value
			}
		}
	}
	return cmp.Or(namespace, w.Object.Namespace)
}
