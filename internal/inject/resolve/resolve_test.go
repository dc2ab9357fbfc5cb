package resolve

import (
	"context"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/sources"
	"github.com/cainjector/cainjector/test/pki"
)

var testCA = pki.NewCA("test")

// configMaps is a getter whose ConfigMaps all hold testCA under ca.crt and other.crt. It maps their names to their annotations.
type configMaps map[string]map[string]string

func (c configMaps) Get(_ context.Context, ref sources.Ref) (*sources.Object, error) {
	annotations, exists := c[path.Join(ref.Namespace, ref.Name)]
	if !exists {
		return nil, sources.Refuse(finding.SourceNotFound, "%s does not exist", ref)
	}
	content := &unstructured.Unstructured{Object: map[string]any{"data": map[string]any{"ca.crt": testCA.PEM(), "other.crt": testCA.PEM()}}}
	content.SetAnnotations(annotations)
	object := ref.Resource.Reduce(content)
	object.Ref = ref
	return &object, nil
}

// configMapTarget returns the ConfigMap NAMESPACE/NAME as a target. Its ca.crt comes from the ConfigMap from, which is
// written NAMESPACE/NAME or NAMESPACE/NAME:KEY.
func configMapTarget(t *testing.T, name, from string) *target.Target {
	t.Helper()
	kind, err := target.Declaration{Resource: "configmaps", Fields: []string{`data["ca.crt"]`}, Encoding: target.EncodingPEM}.Kind()
	if err != nil {
		t.Fatal(err)
	}
	from, key, hasKey := strings.Cut(from, ":")
	annotations := map[string]string{sources.ConfigMapAnnotation: from}
	if hasKey {
		annotations[KeyAnnotation] = key
	}
	object := &unstructured.Unstructured{}
	object.SetNamespace(path.Dir(name))
	object.SetName(path.Base(name))
	return target.New(kind, object, annotations)
}

func mustResolve(t *testing.T, r *Resolver, objects sources.Getter, target *target.Target) Resolution {
	t.Helper()
	result, err := r.Resolve(t.Context(), objects, target, time.Now())
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func reasonOf(r Resolution) finding.Reason {
	if r.Finding == nil {
		return ""
	}
	return r.Finding.Reason
}

func TestAccess(t *testing.T) {
	objects := configMaps{
		"shop/ca": nil, "other/private": nil, "kube-system/ca": {AllowNamespacesAnnotation: "*"},
		"other/listed": {AllowNamespacesAnnotation: "a, shop b"}, "other/similar": {AllowNamespacesAnnotation: "shopping,sho*"}, "other/public": {AllowNamespacesAnnotation: "*"},
	}
	for name, c := range map[string]struct {
		from  string
		scope Scope
		want  finding.Reason
	}{
		"its own namespace needs no consent": {from: "shop/ca"},
		"its own missing source is named":    {from: "shop/absent", want: finding.SourceNotFound},
		"another namespace needs consent":    {from: "other/private", want: finding.NamespaceNotAllowed},
		"absence elsewhere is not revealed":  {from: "other/absent", want: finding.NamespaceNotAllowed},
		"nor are the keys elsewhere":         {from: "other/private:absent", want: finding.NamespaceNotAllowed},
		"a list gives consent":               {from: "other/listed"},
		"a similar name gives none":          {from: "other/similar", want: finding.NamespaceNotAllowed},
		"a star gives it to all":             {from: "other/public"},
		"consent cannot open what's ignored": {from: "kube-system/ca", scope: Scope{Ignored: []string{"kube-system"}}, want: finding.SourceOutOfScope},
		"nor widen the scope":                {from: "other/public", scope: Scope{Namespaces: []string{"shop"}}, want: finding.SourceOutOfScope},
	} {
		t.Run(name, func(t *testing.T) {
			got := mustResolve(t, New(Config{Sources: parser, Scope: c.scope}), objects, configMapTarget(t, "shop/target", c.from))
			if reasonOf(got) != c.want || (len(got.CA.Certificates) > 0) != (c.want == "") {
				t.Errorf("got %v and %d certificates, want %q", got.Finding, len(got.CA.Certificates), c.want)
			}
		})
	}
}

func TestCycles(t *testing.T) {
	objects := configMaps{"n/a": nil, "n/b": nil, "n/c": nil, "n/root": nil}
	// "a<b" resolves the target a, whose source is b, and "-a" deletes it.
	for steps, want := range map[string]string{
		"a<a":                 "refused a",
		"a<a:other.crt":       "",
		"a<root b<a c<b":      "",
		"a<b b<a":             "requeued a, refused b",
		"a<b b<c c<a a<b b<c": "requeued a, requeued b, refused c, requeued b, refused a, refused b",
		"a<b b<a a<b c<a":     "requeued a, refused b, refused a",
		"a<b -a b<a":          "",
		"a<b a<root b<a":      "",
		"a<b a<absent b<a":    "",
	} {
		var got []string
		r := New(Config{Sources: parser, Requeue: func(id ObjectID) { got = append(got, "requeued "+id.Key.Name) }})
		for step := range strings.FieldsSeq(steps) {
			if name, deleted := strings.CutPrefix(step, "-"); deleted {
				r.Forget(TargetID(configMapTarget(t, "n/"+name, "")))
				continue
			}
			name, from, _ := strings.Cut(step, "<")
			if reasonOf(mustResolve(t, r, objects, configMapTarget(t, "n/"+name, "n/"+from))) == finding.SourceCycle {
				got = append(got, "refused "+name)
			}
		}
		if got := strings.Join(slices.Compact(got), ", "); got != want {
			t.Errorf("%s gives %q, want %q", steps, got, want)
		}
	}
}
