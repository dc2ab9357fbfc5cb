package sources

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cainjector/cainjector/internal/text"
)

const certificateName = "certificate"

var certificates = &Resource{
	GroupResource: schema.GroupResource{Group: "cert-manager.io", Resource: "certificates"},
	Kind:          "Certificate",
	Versions:      []string{"v1"},
	Reduce: func(certificate *unstructured.Unstructured) Object {
		name, _, _ := unstructured.NestedString(certificate.Object, "spec", "secretName")
		return Object{Annotations: keepAnnotations(certificate), secretName: name}
	},
}

// certificateSource reads the Secret that was issued for a cert-manager Certificate.
type certificateSource struct {
	suggestSecret bool
}

func (certificateSource) Info() Info {
	return Info{Name: certificateName, Annotation: CertificateAnnotation}
}

func (s certificateSource) Read(ctx context.Context, objects Getter, request Request) (CA, error) {
	ref, certificate, err := get(ctx, objects, certificates, CertificateAnnotation, request)
	if err != nil {
		if s.suggestSecret {
			err = suggestAnnotation(ctx, objects, err, ref, secrets, SecretAnnotation)
		}
		return CA{}, err
	}
	if !isName(certificate.secretName) {
		return CA{}, Refuse(ReasonInvalidReference, "spec.secretName of %s is %s, which is not the name of a Secret",
			ref, text.Quote(certificate.secretName)).
			WithFix("Correct the Certificate").withKubectl("edit", "-n", ref.Namespace, certificates.String()+"/"+ref.Name)
	}

	secretRef := Ref{Resource: secrets, Namespace: ref.Namespace, Name: certificate.secretName}
	secret, err := objects.Get(ctx, secretRef)
	if ReasonOf(err) == ReasonNotFound {
		return CA{}, Refuse(ReasonNotFound, "%s does not exist, so %s has not been issued", secretRef, ref).
			WithFix("Wait for the issuer, or read the Certificate's status and Events").
			withKubectl("describe", "certificate", "-n", ref.Namespace, ref.Name)
	} else if err != nil {
		return CA{}, err
	}

	// Without this check, whoever can create a Certificate could publish the CA of any Secret in the same namespace.
	switch owner := secret.Annotations[CertificateNameAnnotation]; owner {
	case ref.Name:
		return secret.caUnderKey(request.Key)
	case "":
		return CA{}, Refuse(ReasonSecretMismatch, "%s was not issued for %s: it has no %s annotation", secretRef, ref, CertificateNameAnnotation).
			WithFix("Wait for the issuer, or name the Secret itself with %s", SecretAnnotation)
	default:
		return CA{}, Refuse(ReasonSecretMismatch, "%s belongs to Certificate %s, not to %s", secretRef, text.Quote(owner), ref).
			WithFix("Name the Certificate that owns the Secret, or give each Certificate a spec.secretName of its own")
	}
}
