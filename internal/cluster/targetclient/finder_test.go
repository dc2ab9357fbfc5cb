package targetclient

import (
	"cmp"
	"encoding/json"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/sources"
)

func TestWhatAnObjectIsFoundToBe(t *testing.T) {
	const annotated, calling = `"metadata":{"annotations":{"cert-manager.io/inject-ca-from":"a/b"}}`, `"spec":{"service":{"namespace":"a","name":"b"}}`
	apiServices, crds := target.BuiltinKinds()[2], target.BuiltinKinds()[3]
	selected, err := target.Declaration{Resource: "configmaps", Fields: []string{"data.ca"}, Selector: "a=b"}.Kind()
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		kind            *target.Kind
		object          string
		unmanaged       bool
		refusal         finding.Reason
		managed, listed bool
	}{
		"annotated":                       {kind: apiServices, object: annotated, managed: true, listed: true},
		"not annotated":                   {kind: apiServices, object: calling, refusal: finding.NotAnnotated},
		"not annotated, in an audit":      {kind: apiServices, object: calling, unmanaged: true, listed: true},
		"served by the API server itself": {kind: apiServices, object: `"spec":{}`, unmanaged: true},
		"a CRD with no conversion":        {kind: crds, object: `"spec":{}`, unmanaged: true},
		"outside its kind's selector":     {kind: selected, object: annotated, refusal: finding.NotAnnotated},
	} {
		object := &unstructured.Unstructured{}
		if err := json.Unmarshal([]byte("{"+c.object+"}"), &object.Object); err != nil {
			t.Fatal(err)
		}
		finder := Finder{Managed: resolve.New(resolve.Config{Sources: sources.Builtin(&rest.Config{}, nil)}).Target, Unmanaged: c.unmanaged}
		got := finder.fromWhole(c.kind, object)
		if cmp.Or(got.Finding, &finding.Finding{}).Reason != c.refusal || isListed(got.Target) != c.listed || got.Target != nil && got.Target.Managed != c.managed {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
