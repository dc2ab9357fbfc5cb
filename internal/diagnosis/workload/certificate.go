package workload

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/finding"
)

// CertManagerAPI is the group and the version of Certificates and issuers.
var CertManagerAPI = schema.GroupVersion{Group: "cert-manager.io", Version: "v1"}

// Certificate is the reduced form of a cert-manager Certificate.
type Certificate struct {
	Key        types.NamespacedName
	SecretName string
	DNSNames   []string
	IsCA       bool
	IssuerRef  IssuerRef
	// NotAfter is the expiry of the issued certificate, and RenewalTime is when cert-manager plans to renew it. Either may
	// be zero.
	NotAfter, RenewalTime time.Time
	// FailureMessage is the message of the condition that reports a failed or pending issuance. It is empty if there is no such
	// condition.
	FailureMessage string
}

// AsObject returns the Certificate, for a command to act on.
func (c Certificate) AsObject() finding.Object {
	return finding.Object{Noun: "Certificate", Resource: "certificate." + CertManagerAPI.Group, Key: c.Key}
}

// IssuerRef names the issuer of a Certificate. Its group and its kind are never empty.
type IssuerRef struct {
	Group string `json:"group"`
	Kind  string `json:"kind"`
	Name  string `json:"name"`
}

// certificateObject is the part of a Certificate that is decoded.
type certificateObject struct {
	Metadata struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Spec struct {
		SecretName string    `json:"secretName"`
		DNSNames   []string  `json:"dnsNames"`
		IsCA       bool      `json:"isCA"`
		IssuerRef  IssuerRef `json:"issuerRef"`
	} `json:"spec"`
	Status struct {
		NotAfter    time.Time          `json:"notAfter"`
		RenewalTime time.Time          `json:"renewalTime"`
		Conditions  []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

func newCertificate(namespace string, o certificateObject) Certificate {
	ref := o.Spec.IssuerRef
	c := Certificate{
		Key: types.NamespacedName{Namespace: namespace, Name: o.Metadata.Name}, SecretName: o.Spec.SecretName,
		DNSNames: o.Spec.DNSNames, IsCA: o.Spec.IsCA, NotAfter: o.Status.NotAfter, RenewalTime: o.Status.RenewalTime,
		IssuerRef:      IssuerRef{Group: cmp.Or(ref.Group, CertManagerAPI.Group), Kind: cmp.Or(ref.Kind, NamespacedIssuer), Name: ref.Name},
		FailureMessage: whyNotReady(o.Status.Conditions),
	}
	// A Certificate stays Ready while its renewal fails. Only the Issuing condition shows that failure, and it is removed
	// after a success.
	if issuing := meta.FindStatusCondition(o.Status.Conditions, "Issuing"); issuing != nil {
		c.FailureMessage = issuing.Message
	}
	return c
}

// whyNotReady explains an object's Ready condition. It returns "" if the object is Ready.
func whyNotReady(conditions []metav1.Condition) string {
	switch ready := meta.FindStatusCondition(conditions, "Ready"); {
	case ready == nil:
		return "it has no Ready condition, so its controller may not be running"
	case ready.Status != metav1.ConditionTrue:
		return cmp.Or(ready.Message, "it is not Ready")
	}
	return ""
}

// Certificates returns the Certificates of a namespace. It returns nil if the cluster has no such kind, or the user may not
// list them.
func (r *Reader) Certificates(ctx context.Context, namespace string) []Certificate {
	all, _ := r.certificatesIn(ctx, namespace)
	return all
}

// CertificateCovering returns the name of the first Certificate in a namespace for whose dnsNames accepts returns true, or
// "".
func (r *Reader) CertificateCovering(ctx context.Context, namespace string, accepts func(dnsNames []string) bool) string {
	all := r.Certificates(ctx, namespace)
	if i := slices.IndexFunc(all, func(c Certificate) bool { return accepts(c.DNSNames) }); i >= 0 {
		return all[i].Key.Name
	}
	return ""
}

func (r *Reader) certificatesIn(ctx context.Context, namespace string) ([]Certificate, error) {
	return r.certificates.Do(namespace, func() (all []Certificate, _ error) {
		var list struct {
			Items []certificateObject `json:"items"`
		}
		resource := CertManagerAPI.WithResource("certificates")
		err := kube.Read(ctx, r.Client.Get(resource, namespace), &list)
		for _, item := range list.Items {
			all = append(all, newCertificate(namespace, item))
		}
		return all, kube.WithRight(finding.RightTo("list", resource.GroupResource()), err)
	})
}
