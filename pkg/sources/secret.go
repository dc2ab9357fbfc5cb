package sources

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cainjector/cainjector/internal/deployer"
	"github.com/cainjector/cainjector/internal/text"
)

const secretName = "secret"

// onlyConsent is shared by the Secrets whose only relevant annotation is the consent, which saves a map for each.
var onlyConsent = map[string]string{ConsentAnnotation: "true"}

var secrets = &Resource{
	GroupResource: schema.GroupResource{Resource: "secrets"},
	Kind:          "Secret",
	Versions:      []string{"v1"},
	Reduce: func(secret *unstructured.Unstructured) Object {
		object := reduceSecretMetadata(secret)
		object.addBinary(secret, "data")
		return object
	},
	ReduceSecret: func(secret *corev1.Secret) Object {
		object := reduceSecretMetadata(secret)
		object.addBytes(secret.Data)
		return object
	},
}

func reduceSecretMetadata(secret metav1.Object) Object {
	object := Object{
		Annotations: keepAnnotations(secret, ConsentAnnotation, CertificateNameAnnotation),
		consentHint: failedConsent(secret.GetAnnotations(), secret.GetLabels()),
	}
	if object.Annotations[ConsentAnnotation] != "true" {
		object.consentAdvice = deployer.Of(secret).WithoutConflict().Advice("Secret", "add the annotation too")
	}
	if maps.Equal(object.Annotations, onlyConsent) {
		object.Annotations = onlyConsent
	}
	return object
}

// secretSource reads a Secret that consents to being named directly.
type secretSource struct {
	suggestCertificate bool
}

func (secretSource) Info() Info {
	return Info{Name: secretName, Annotation: SecretAnnotation}
}

func (s secretSource) Read(ctx context.Context, objects Getter, request Request) (CA, error) {
	ref, secret, err := get(ctx, objects, secrets, SecretAnnotation, request)
	if err != nil {
		if s.suggestCertificate {
			err = suggestAnnotation(ctx, objects, err, ref, certificates, CertificateAnnotation)
		}
		return CA{}, err
	}
	if secret.Annotations[ConsentAnnotation] != "true" {
		return CA{}, Refuse(ReasonNoConsent, "%s does not allow direct injection%s", ref, secret.consentHint).
			WithFix("%s", strings.TrimSuffix("Annotate the Secret with "+ConsentAnnotation+". "+secret.consentAdvice, ". ")).
			withKubectl("annotate", "secret", "-n", ref.Namespace, ref.Name, "--overwrite", ConsentAnnotation+"=true")
	}
	return secret.caUnderKey(request.Key)
}

// failedConsent describes a mistaken attempt to set ConsentAnnotation, as the end of a sentence. It returns "" if there was
// no such attempt.
func failedConsent(annotations, labels map[string]string) string {
	if value, ok := annotations[ConsentAnnotation]; ok {
		if value == "true" {
			return ""
		}
		return fmt.Sprintf(`: %s is %s and must be exactly "true"`, ConsentAnnotation, text.Quote(value))
	}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if resemblesConsent(key) {
			return fmt.Sprintf(": %s is set as a label and must be an annotation", key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if resemblesConsent(key) {
			return fmt.Sprintf(": the annotation %s is misspelt", key)
		}
	}
	return ""
}

// resemblesConsent reports whether a key looks like a misspelling of ConsentAnnotation: its name has two of the three words,
// under any prefix.
func resemblesConsent(key string) bool {
	name, words := strings.ToLower(path.Base(key)), 0
	for _, stem := range []string{"allow", "direct", "inject"} {
		if strings.Contains(name, stem) {
			words++
		}
	}
	return words >= 2
}
