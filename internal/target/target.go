// Package target describes the objects that CAs are injected into: their kinds, where their CA fields are, and who manages
// those fields.
//
// Each object is reduced to a Target as it arrives, and both the injector and the checks work on that Target. The package
// does no I/O.
package target

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/deployer"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/pkg/sources"
)

// KeyAnnotation on a target picks the key of the Secret or ConfigMap.
const KeyAnnotation = sources.AnnotationPrefix + "ca-key"

// RestartAnnotation is "true" or "false" on a target, to allow or forbid restarts of its stale servers.
const RestartAnnotation = sources.AnnotationPrefix + "restart"

// Target is the reduced form of an object that has CA fields. It is immutable.
type Target struct {
	Kind            *Kind
	Key             types.NamespacedName
	UID             types.UID
	ResourceVersion string
	Generation      int64
	// Managed is true if the object's annotations ask for injection. Annotations holds only the annotations that concern
	// injection.
	Managed     bool
	Annotations map[string]string
	Managers    Managers
	// Deployer is the tool that installed the object, if the object's metadata names a tool.
	Deployer deployer.Deployer
	// Version is the object's label app.kubernetes.io/version.
	Version string
	// Restart is the value of RestartAnnotation, which also applies to an object that names no source.
	Restart string
	// Seen is when this version of the object arrived in a cache. It is zero for a live read.
	Seen time.Time
	// Content is empty for a kind that is watched as metadata, until it is set by WithContent.
	Content
}

// New reduces an object to a managed target that has the given annotations. It removes the object's managedFields.
func New(kind *Kind, object client.Object, annotations map[string]string) *Target {
	t := NewUnmanaged(kind, object)
	t.Managed, t.Annotations = true, annotations
	return t
}

// NewUnmanaged reduces an object to a target whose bundle the injector does not write. It removes the object's
// managedFields.
func NewUnmanaged(kind *Kind, object client.Object) *Target {
	all := object.GetAnnotations()
	t := &Target{
		Kind:            kind,
		Key:             client.ObjectKeyFromObject(object),
		UID:             object.GetUID(),
		ResourceVersion: object.GetResourceVersion(),
		Generation:      object.GetGeneration(),
		Managers:        managersOf(kind, object),
		Deployer:        deployer.Of(object).ControlledBy(controllerOf(object)),
		Version:         object.GetLabels()["app.kubernetes.io/version"],
		Restart:         strings.ToLower(strings.TrimSpace(all[RestartAnnotation])),
	}
	if kind.metadataOnly {
		return t
	}
	object.SetManagedFields(nil) // The API server drops managedFields from an oversized object, so they do not count towards the size.
	if content, ok := admissionContent(object); ok {
		t.Content = content
	} else if whole, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object); err != nil {
		t.Finding = finding.New(finding.TargetUnsuitable, err)
	} else {
		t.Content = ContentOf(kind, whole)
	}
	return t
}

// WithContent returns a copy of the target that has other content.
func (t *Target) WithContent(content Content) *Target {
	changed := *t
	changed.Content = content
	return &changed
}

// DisplayName returns NAME or NAMESPACE/NAME.
func DisplayName(key types.NamespacedName) string {
	return path.Join(key.Namespace, key.Name)
}

// AsObject returns the target, for a command to act on.
func (t *Target) AsObject() finding.Object {
	return finding.Object{Noun: "target", Resource: t.Kind.name, Key: t.Key, Deployer: t.Deployer}
}

// WithHint gives a finding its hint, if the finding's action is on the target. It returns any other finding unchanged.
func (t *Target) WithHint(f *finding.Finding) *finding.Finding {
	switch {
	case f.Needs(finding.EditTarget):
		return f.WithEditHint(t.AsObject())
	case f.Needs(finding.ReadTargetEvents):
		namespace := cmp.Or(t.Key.Namespace, metav1.NamespaceDefault) // The Events of cluster-scoped objects are in "default".
		return f.WithHint("To read the target's Events", finding.Kubectl("events", "-n", namespace, "--for", t.Kind.name+"/"+t.Key.Name))
	}
	return f
}

// CallsServer reports whether Kubernetes calls a server for the target. It is false for a declared kind, a CRD without a
// conversion webhook, and an APIService that the API server serves itself.
func (t *Target) CallsServer() bool {
	return t.Kind.IsBuiltin() && slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Server != Server{} })
}

// SourceCertificate returns the cert-manager Certificate that the target names. The name is empty if it names none.
func (t *Target) SourceCertificate() types.NamespacedName {
	namespace, name, _ := strings.Cut(strings.ReplaceAll(t.Annotations[sources.CertificateAnnotation], " ", ""), "/")
	return types.NamespacedName{Namespace: namespace, Name: name}
}

// Names returns the names by which an error may refer to the target: its own name, the names of its webhooks, the hosts of
// its Services, the group and the version of an APIService, and the kind of a CRD's objects.
func (t *Target) Names() []string {
	if !t.Kind.IsBuiltin() {
		return nil
	}
	names := append(Entries(t.Fields), t.Key.Name)
	for _, f := range t.Fields {
		if service, named := f.Server.NamedService(); named {
			names = append(names, Server{Service: service}.Host())
		} else if f.Server.IsService() {
			names = append(names, f.Server.Host())
		}
		if f.Webhook != nil && f.Webhook.Conversion != nil {
			names = append(names, f.Webhook.Conversion.ObjectKind)
		}
	}
	if t.Kind.name == KindAPIService {
		version, group, _ := strings.Cut(t.Key.Name, ".")
		names = append(names, group, group+"/"+version)
	}
	return names
}
