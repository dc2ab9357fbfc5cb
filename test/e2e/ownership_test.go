package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/cainjector/cainjector/test/internal/fixture"
)

// manifest returns objects as their owner would write them.
func (s *suite) manifest(objects ...client.Object) string {
	s.Helper()
	var manifest []byte
	for _, object := range objects {
		gvk, err := s.cluster.GroupVersionKindFor(object)
		s.must(err)
		object.GetObjectKind().SetGroupVersionKind(gvk)
		document, err := yaml.Marshal(object)
		s.must(err)
		manifest = append(append(manifest, "---\n"...), document...)
	}
	return string(manifest)
}

// applyAsCertManager writes a bundle as cert-manager's injector does.
func (s *suite) applyAsCertManager(target client.Object, bundle []byte) error {
	gvk, err := s.cluster.GroupVersionKindFor(target)
	if err != nil {
		return err
	}
	config := map[string]any{"caBundle": bundle}
	content := map[string]any{"spec": map[string]any{"conversion": map[string]any{"webhook": map[string]any{"clientConfig": config}}}}
	if gvk.Group == admissionv1.GroupName {
		content = map[string]any{"webhooks": []any{
			map[string]any{"name": "first.example.com", "clientConfig": config},
			map[string]any{"name": "second.example.com", "clientConfig": config},
		}}
	}
	object := fixture.Object(gvk.GroupVersion().String(), gvk.Kind, "", target.GetName(), content)
	patch, err := object.MarshalJSON()
	if err != nil {
		return err
	}
	return s.cluster.Patch(s.Context(), object, client.RawPatch(types.ApplyPatchType, patch), client.FieldOwner(fieldManager), client.ForceOwnership)
}

func isApplied(target client.Object) bool {
	return slices.ContainsFunc(target.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == fieldManager && entry.Operation == metav1.ManagedFieldsOperationApply
	})
}

func TestUpgrades(t *testing.T) {
	s := newSuite(t, nil)
	s.start()

	for tool, apply := range map[string]func(s *suite, manifest string) result{
		"kubectl": func(s *suite, manifest string) result {
			return s.try("kubectl", "apply", "--server-side", "--validate=false", "-f", s.file("manifest.yaml", manifest))
		},
		"helm": func(s *suite, manifest string) result {
			chart := filepath.Dir(s.file("Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}"))
			s.must(os.Mkdir(filepath.Join(chart, "templates"), 0o700))
			s.must(os.WriteFile(filepath.Join(chart, "templates", "all.yaml"), []byte(manifest), 0o600))
			return s.try("helm", "upgrade", "--install", "app", chart, "--namespace", s.name, "--disable-openapi-validation")
		},
	} {
		for history, byCertManager := range map[string]bool{"cainjector": false, "cert-manager and then cainjector": true} {
			s.parallel(tool+" renames and removes webhooks that "+history+" injected", func(s *suite) {
				ca, secret, from := s.newSource()
				s.annotate(secret, fixture.Consent, "")
				webhooks, crd := fixture.Validating(s.name, from), fixture.Converting(s.name, from)
				before := s.manifest(webhooks, crd)
				webhooks.Webhooks = webhooks.Webhooks[:1]
				webhooks.Webhooks[0].Name = "renamed.example.com"
				crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.NoneConverter}
				after := s.manifest(webhooks, crd)

				installed := apply(s, before)
				s.must(unless(installed.status == 0, "installing: %s", installed.stderr))
				if byCertManager {
					s.must(s.applyAsCertManager(webhooks, []byte(ca.PEM())))
					s.must(s.applyAsCertManager(crd, []byte(ca.PEM())))
					blocked := s.try("kubectl", "apply", "--server-side", "--validate=false", "--dry-run=server", "--field-manager", tool, "-f", s.file("after.yaml", after))
					s.expectAll("an upgrade behind cert-manager's injector", blocked.stderr, "sideEffects: Required value")
				}

				s.annotate(secret, fixture.Consent, "true")
				s.expectBundle(crd, ca)
				s.expectDisowned(crd)
				s.eventually(func() error {
					err := s.holds(webhooks, ca)
					return unless(err == nil && !isApplied(webhooks), "not injected, or still applied: %v", err)
				})
				s.must(s.holds(crd, ca))

				upgraded := apply(s, after)
				s.must(unless(upgraded.status == 0, "upgrading: %s", upgraded.stderr))
				s.expectBundle(webhooks, ca)
				s.must(unless(len(webhooks.Webhooks) == 1, "the entries are %v", webhooks.Webhooks))
			})
		}
	}
}
