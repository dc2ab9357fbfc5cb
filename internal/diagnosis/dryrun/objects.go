package dryrun

import (
	"cmp"
	"context"
	_ "embed"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pkg/errors"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/cainjector/cainjector/internal/cluster/kube"
)

// dryRunObjectName is the name of every object that is built for a dry run.
const dryRunObjectName = "cainjector-dry-run"

//go:embed builtins.yaml
var builtinsYAML []byte

// builtin is an item of builtins.yaml.
type builtin struct {
	Resource string         `json:"resource"`
	Content  map[string]any `json:"content"`
}

var builtins = sync.OnceValue(func() (table []builtin) {
	utilruntime.Must(yaml.Unmarshal(builtinsYAML, &table))
	return table
})

// builtinIndex returns the position of a resource in builtins.yaml. It returns the table's length for a resource that is not
// listed.
func builtinIndex(resource schema.GroupResource) int {
	if i := slices.IndexFunc(builtins(), func(b builtin) bool { return b.Resource == resource.String() }); i >= 0 {
		return i
	}
	return len(builtins())
}

// errUnknownContent means that no valid object of a resource can be built, because it is neither in builtins.yaml nor
// described by a CRD.
var errUnknownContent = errors.New("it is not known what a valid object has")

// fill gives a new object its required fields, from builtins.yaml or from its CRD's schema.
func (s *session) fill(ctx context.Context, r *ProbeRequest) error {
	resource := r.Resource.GroupResource()
	if i := builtinIndex(resource); i < len(builtins()) {
		maps.Copy(r.Object.Object, builtins()[i].Content)
		return nil
	}
	crd, err := s.schemas.Do(resource, func() (*apiextensionsv1.CustomResourceDefinition, error) {
		return get[apiextensionsv1.CustomResourceDefinition](ctx, s, crds, "", resource.String())
	})
	for _, version := range crd.Spec.Versions {
		if version.Name == r.Resource.Version && version.Schema != nil && version.Schema.OpenAPIV3Schema != nil {
			root := *version.Schema.OpenAPIV3Schema
			if _, has := root.Properties["spec"]; has { // A handler expects a spec, even where the schema does not require it.
				root.Required = append(slices.Clip(root.Required), "spec")
			}
			content := r.minimalObject(root)
			maps.Copy(content, r.Object.Object)
			r.Object.Object = content
			return nil
		}
	}
	return cmp.Or(client.IgnoreNotFound(err), errUnknownContent)
}

// minimalObject returns an object with the fields that a schema requires. Under oneOf or anyOf, it takes the first
// alternative.
func (r *ProbeRequest) minimalObject(s apiextensionsv1.JSONSchemaProps) map[string]any {
	required := s.Required
	if alternatives := slices.Concat(s.OneOf, s.AnyOf); len(alternatives) > 0 {
		required = slices.Concat(required, alternatives[0].Required)
	}
	object := map[string]any{}
	for _, name := range required {
		if property := s.Properties[name]; property.Default == nil {
			object[name] = r.minimalValue(property)
		}
	}
	return object
}

func (r *ProbeRequest) minimalValue(s apiextensionsv1.JSONSchemaProps) (value any) {
	switch {
	case len(s.Enum) > 0:
		_ = kube.Decode(s.Enum[0].Raw, &value) // The API server has validated it.
		return value
	case s.Type == "boolean":
		return false
	case s.Type == "integer", s.Type == "number", s.XIntOrString:
		return int64(min(max(1, math.Ceil(ptr.Deref(s.Minimum, 1))), ptr.Deref(s.Maximum, math.MaxInt32)))
	case s.Type == "array":
		items := []any{}
		for range ptr.Deref(s.MinItems, 0) {
			items = append(items, r.minimalValue(*s.Items.Schema))
		}
		return items
	case s.Type == "string":
		r.Guessed = true
		return minimalString(s)
	}
	return r.minimalObject(s)
}

var (
	formatted = map[string]string{
		"date-time": "2000-01-01T00:00:00Z", "date": "2000-01-01", "duration": "1h", "byte": "AA==", "uri": "https://cainjector.invalid",
		"uuid": "00000000-0000-4000-8000-000000000000", "ipv4": "192.0.2.1", "cidr": "192.0.2.0/24", "email": "dry-run@cainjector.invalid",
	}
	// samples are the strings that are tried against a schema's pattern. No sample names a host that could exist.
	samples = []string{
		dryRunObjectName, "a", "A", "1", "1h", "v1", "/", "cainjector.invalid", "cainjector.invalid/a", "https://cainjector.invalid",
	}
)

func minimalString(s apiextensionsv1.JSONSchemaProps) string {
	for _, sample := range samples {
		sample += strings.Repeat("a", max(0, int(ptr.Deref(s.MinLength, 0))-len(sample)))
		if matches, _ := regexp.MatchString(s.Pattern, sample); matches && int64(len(sample)) <= ptr.Deref(s.MaxLength, math.MaxInt64) {
			return cmp.Or(formatted[s.Format], sample)
		}
	}
	return cmp.Or(formatted[s.Format], dryRunObjectName)
}
