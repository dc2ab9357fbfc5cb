package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/pki"
)

// content parses YAML in which BASE64 and PEM stand for a bundle.
func (s *suite) content(text string, certificates ...*pki.Pair) map[string]any {
	s.Helper()
	bundle := pki.Bundle(certificates...)
	text = strings.NewReplacer("BASE64", base64.StdEncoding.EncodeToString([]byte(bundle)), "PEM", fmt.Sprintf("%q", bundle)).Replace(text)
	var content map[string]any
	s.must(yaml.Unmarshal([]byte(text), &content))
	return content
}

// expectContent waits until an object's top-level fields are as given.
func (s *suite) expectContent(object *unstructured.Unstructured, want map[string]any) {
	s.Helper()
	s.eventually(func() error {
		if err := s.refresh(object); err != nil {
			return err
		}
		for key, value := range want {
			if !equality.Semantic.DeepEqual(object.Object[key], value) {
				return unless(false, "%s of %s is %v, want %v", key, object.GetName(), object.Object[key], value)
			}
		}
		return nil
	})
}

func TestExampleKinds(t *testing.T) {
	const (
		stores      = `{spec: {provider: {vault: {server: a}, kubernetes: {server: {url: b}}}}}`
		storesAfter = `{spec: {provider: {vault: {server: a, caBundle: BASE64}, kubernetes: {server: {url: b, caBundle: BASE64}}}}}`
	)
	cases := []struct {
		file, resource, kind string
		namespaced           bool
		before, after        string
	}{
		{"cluster-api", "extensionconfigs.runtime.cluster.x-k8s.io", "ExtensionConfig", false, `{spec: {clientConfig: {}}}`, `{spec: {clientConfig: {caBundle: BASE64}}}`},
		{"karmada", "resourceinterpreterwebhookconfigurations.config.karmada.io", "ResourceInterpreterWebhookConfiguration", false,
			`{webhooks: [{clientConfig: {}}, {name: bare}, {clientConfig: {}}]}`, `{webhooks: [{clientConfig: {caBundle: BASE64}}, {name: bare}, {clientConfig: {caBundle: BASE64}}]}`},
		{"configmaps", "configmaps", "ConfigMap", true, `{}`, `{data: {ca.crt: PEM}}`},
		{"external-secrets", "secretstores.external-secrets.io", "SecretStore", true, stores, storesAfter},
		{"external-secrets", "clustersecretstores.external-secrets.io", "ClusterSecretStore", false, `{spec: {provider: {webhook: {}}}}`, `{spec: {provider: {webhook: {caBundle: BASE64}}}}`},
		{"cert-manager-issuers", "issuers.cert-manager.io", "Issuer", true, `{spec: {vault: {}}}`, `{spec: {vault: {caBundle: BASE64}}}`},
		{"cert-manager-issuers", "clusterissuers.cert-manager.io", "ClusterIssuer", false, `{spec: {acme: {}}}`, `{spec: {acme: {caBundle: BASE64}}}`},
		{"gatekeeper", "providers.externaldata.gatekeeper.sh", "Provider", false, `{spec: {url: a}}`, `{spec: {url: a, caBundle: BASE64}}`},
	}

	s := newSuite(t, nil)
	files, err := os.ReadDir(cluster.Path("examples", "kinds"))
	s.must(err)
	for _, file := range files {
		s.parallel(file.Name(), func(s *suite) {
			first, secret, from := s.newSource()
			d := s.confined(s.user(cluster.Almighty), "--controllers=", "--extra-kinds", cluster.Path("examples", "kinds", file.Name()))
			targets := map[*unstructured.Unstructured]string{}
			for _, c := range cases {
				if c.file+".yaml" != file.Name() {
					continue
				}
				resource, namespace, scope := schema.ParseGroupResource(c.resource), "", apiextensionsv1.ClusterScoped
				if c.namespaced {
					namespace, scope = s.name, apiextensionsv1.NamespaceScoped
				}
				if resource.Group != "" {
					s.create(fixture.CRD(resource.Resource, resource.Group, c.kind, scope, "v1"))
				}
				target := fixture.Object(resource.WithVersion("v1").GroupVersion().String(), c.kind, namespace, s.name, s.content(c.before))
				target.SetAnnotations(from)
				target.SetLabels(map[string]string{"cainjector.dev/inject": "true"})
				s.create(target)
				targets[target] = c.after
			}
			s.must(unless(len(targets) > 0, "the example has no test"))

			for target, after := range targets {
				s.expectContent(target, s.content(after, first))
			}
			second := s.rotate(secret)
			for target, after := range targets {
				s.expectContent(target, s.content(after, first, second))
				s.expectEvent(target, "CAInjected")
			}
			s.ready(d)
		})
	}
}

func TestDeclaredKinds(t *testing.T) {
	s := newSuite(t, nil)
	kinds := s.file("kinds.yaml", `
kinds:
- {resource: nomads.example.com, fields: [spec.ca]}
- {resource: gadgets.example.com, fields: ['spec["a/b~c"]']}
- {resource: stricts.example.com, fields: [spec.ca]}
`)
	strict := fixture.CRD("stricts", "example.com", "Strict", apiextensionsv1.ClusterScoped, "v1")
	strict.Spec.Versions[0].Schema.OpenAPIV3Schema = &apiextensionsv1.JSONSchemaProps{Type: "object", Properties: map[string]apiextensionsv1.JSONSchemaProps{"spec": {Type: "object"}}}
	s.create(strict, fixture.CRD("gadgets", "example.com", "Gadget", apiextensionsv1.ClusterScoped, "v1"))
	d := s.start("--extra-kinds", kinds)

	declare := func(s *suite, version, kind, content string, from fixture.Annotations) *unstructured.Unstructured {
		target := fixture.Object("example.com/"+version, kind, "", uniqueName(), s.content(content))
		target.SetAnnotations(from)
		s.create(target)
		return target
	}

	s.parallel("a CRD is followed as it arrives, changes version and goes", func(s *suite) {
		const watched, kind = "cainjector_kind_watched", `kind="nomads.example.com"`
		first, secret, from := s.newSource()
		s.expectMetric(d, 0, watched, kind)
		crd := fixture.CRD("nomads", "example.com", "Nomad", apiextensionsv1.ClusterScoped, "v1alpha1", "v2")
		crd.Spec.Versions[1].Served = false
		s.create(crd)
		target := declare(s, "v1alpha1", "Nomad", `{spec: {}}`, from)
		s.timed("following its arrival", func() { s.expectContent(target, s.content(`{spec: {ca: BASE64}}`, first)) })

		s.update(crd, func() { crd.Spec.Versions[0].Served, crd.Spec.Versions[1].Served = false, true })
		target.SetAPIVersion("example.com/v2")
		s.timed("following a new version", func() {
			s.expectLog(d, `version="v2"`)
			s.expectContent(target, s.content(`{spec: {ca: BASE64}}`, first, s.rotate(secret)))
		})

		s.delete(crd)
		s.expectMetric(d, 0, watched, kind)
		s.expectNoSeries(d, "cainjector_target_status", kind)
	})

	s.parallel("retention and status apply, and a key stays text in the patch", func(s *suite) {
		first, secret, from := s.newSource()
		target := declare(s, "v1", "Gadget", `{spec: {}}`, from)
		s.expectContent(target, s.content(`{spec: {a/b~c: BASE64}}`, first))
		s.annotate(secret, fixture.Retain, "0s")
		s.expectContent(target, s.content(`{spec: {a/b~c: BASE64}}`, s.rotate(secret)))
		s.expectAll("status", s.injection(0, "gadget/"+target.GetName(), "--extra-kinds", kinds).stdout, "gadgets.example.com", "Injected")
	})

	s.parallel("no parent is made, and no other value is destroyed", func(s *suite) {
		_, _, from := s.newSource()
		bare, occupied := declare(s, "v1", "Gadget", `{}`, from), declare(s, "v1", "Gadget", `{spec: {a/b~c: {precious: true}}}`, from)
		s.expectEvent(occupied, "TargetUnsuitable", "not a string")
		s.expectMetric(d, 1, "cainjector_target_status", `target="`+bare.GetName()+`"`, `state="NothingToInject"`)
		s.expectUntouched(bare)
		s.expectUntouched(occupied)
	})

	s.parallel("a field that the schema prunes is explained", func(s *suite) {
		_, _, from := s.newSource()
		target := declare(s, "v1", "Strict", `{spec: {}}`, from)
		s.expectEvent(target, "WriteRejected", "discarded")
		s.expectEventCount(target, corev1.EventTypeNormal, 0)
	})
}
