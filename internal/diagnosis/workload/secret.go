package workload

import (
	"cmp"
	"context"
	"regexp"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/deployer"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// Mount is a Secret that a container mounts.
type Mount struct {
	Name string
	// Keys, unless empty, are the only keys that are mounted.
	Keys     []string
	Optional bool
	// Path is the mount path in the container.
	Path string
	// SubPath is true for a subPath mount, which the kubelet never updates.
	SubPath bool
	// Secret is nil unless the Secret was read. Missing is true if the Secret does not exist.
	Secret  *Secret
	Missing bool
	// Issuance is nil unless an investigation has found the Certificate that makes the Secret.
	Issuance *Issuance
}

func mountsOf(volume corev1.Volume, path string, subPath bool) (mounts []Mount) {
	add := func(name string, items []corev1.KeyToPath, optional *bool) {
		mount := Mount{Name: name, Path: path, Optional: ptr.Deref(optional, false), SubPath: subPath}
		for _, item := range items {
			mount.Keys = append(mount.Keys, item.Key)
		}
		mounts = append(mounts, mount)
	}
	if secret := volume.Secret; secret != nil {
		add(secret.SecretName, secret.Items, secret.Optional)
	}
	for _, source := range ptr.Deref(volume.Projected, corev1.ProjectedVolumeSource{}).Sources {
		if secret := source.Secret; secret != nil {
			add(secret.Name, secret.Items, secret.Optional)
		}
	}
	return mounts
}

// Secret is the reduced form of a Secret.
type Secret struct {
	Key types.NamespacedName
	// Certificates has the certificates under each key that holds any.
	Certificates map[string]bundle.Set
	// IssuedFor is the name of the Secret's cert-manager Certificate, or empty.
	IssuedFor string
	// Consents is true if the Secret allows direct injection.
	Consents bool
	Deployer deployer.Deployer
	// Changed is when the Secret's data was last written, as far as its managedFields show.
	Changed time.Time
}

// dataField matches a field manager's claim to a Secret's data. A manager that applies stringData is recorded under that
// name.
var dataField = regexp.MustCompile(`"f:(data|stringData)"`)

func newSecret(secret *corev1.Secret) *Secret {
	s := &Secret{
		Key:          client.ObjectKeyFromObject(secret),
		Certificates: map[string]bundle.Set{},
		Consents:     secret.Annotations[sources.ConsentAnnotation] == "true",
		Deployer:     deployer.Of(secret),
	}
	if name := secret.Annotations[sources.CertificateNameAnnotation]; len(validation.IsDNS1123Subdomain(name)) == 0 {
		s.IssuedFor = name
	}
	delete(secret.Data, corev1.TLSPrivateKeyKey)
	for key, value := range secret.Data {
		if certificates := bundle.Parse(value).Certificates; len(certificates) > 0 {
			s.Certificates[key] = certificates
		}
	}
	for _, entry := range secret.ManagedFields {
		if entry.Time != nil && entry.Time.After(s.Changed) && entry.FieldsV1 != nil &&
			dataField.MatchString(entry.FieldsV1.GetRawString()) {
			s.Changed = entry.Time.Time
		}
	}
	s.Changed = cmp.Or(s.Changed, secret.CreationTimestamp.Time)
	return s
}

// secret reads a Secret, and returns nil if it cannot. missing is true if the Secret is known not to exist.
func (g *gatherer) secret(ctx context.Context, key types.NamespacedName) (_ *Secret, missing bool) {
	if !g.SecretsIn(key.Namespace) {
		g.Gaps.Add(Gaps{OutOfScope: []string{key.Namespace}})
		return nil, false
	}
	secret, err := g.secrets.Do(key, func() (*Secret, error) {
		secret, err := kube.Get[corev1.Secret](ctx, g.Client, key.Namespace, key.Name)
		return newSecret(secret), err
	})
	if !g.Gaps.record(err) {
		return nil, apierrors.IsNotFound(err)
	}
	return secret, false
}
