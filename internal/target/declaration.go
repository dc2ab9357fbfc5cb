package target

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Encoding says how a field holds its PEM.
type Encoding string

// The encodings of a field.
const (
	// EncodingBase64 is the encoding of a []byte field, such as caBundle.
	EncodingBase64 Encoding = "base64"
	// EncodingPEM is plain text, as in a ConfigMap's data.
	EncodingPEM Encoding = "pem"
)

// Encode returns the value of a field that holds a PEM bundle.
func (e Encoding) Encode(pem []byte) string {
	if e == EncodingPEM {
		return string(pem)
	}
	return base64.StdEncoding.EncodeToString(pem)
}

// decode returns the PEM in a field's value. It returns an error for a value that the field's consumer could not decode
// either.
func (e Encoding) decode(value string) ([]byte, error) {
	if e == EncodingPEM {
		return []byte(value), nil
	}
	decoded, err := base64.StdEncoding.DecodeString(value)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	return decoded, nil
}

var configMaps = schema.GroupResource{Resource: "configmaps"}

// Declaration describes a kind that is not built in. Package injector describes its fields.
type Declaration struct {
	Resource   string   `json:"resource"`
	Fields     []string `json:"fields"`
	Encoding   Encoding `json:"encoding,omitempty"`
	Selector   string   `json:"selector,omitempty"`
	ObjectKind string   `json:"kind,omitempty"`
}

// Kind validates the declaration and returns the kind that it describes.
func (d Declaration) Kind() (*Kind, error) {
	kind := &Kind{name: d.Resource, resource: schema.ParseGroupResource(d.Resource), encoding: cmp.Or(d.Encoding, EncodingBase64)}
	if kind.resource == configMaps {
		kind.aliases = []string{"cm"}
	}
	if d.ObjectKind != "" {
		kind.objectKind = d.ObjectKind
		if len(validation.IsDNS1035Label(strings.ToLower(d.ObjectKind))) > 0 {
			return nil, errors.Errorf("kind is %q and must be the objects' own, such as Provider", d.ObjectKind)
		}
	}
	if err := checkResource(d.Resource); err != nil {
		return nil, err
	}
	if kind.encoding != EncodingBase64 && kind.encoding != EncodingPEM {
		return nil, errors.Errorf("encoding is %q and must be base64 or pem", d.Encoding)
	}

	var err error
	kind.selector, err = labels.Parse(d.Selector)
	if err != nil {
		return nil, errors.Wrapf(err, "selector %q", d.Selector)
	}
	if len(d.Fields) == 0 {
		return nil, errors.New("fields must list at least one path, such as spec.caBundle")
	}
	for _, field := range d.Fields {
		if err := kind.addPath(field); err != nil {
			return nil, errors.Wrapf(err, "field %q", field)
		}
	}
	return kind, nil
}

func checkResource(resource string) error {
	switch {
	case len(validation.IsDNS1123Subdomain(resource)) > 0:
		return errors.New("resource must be a plural name and a group in lower case, such as providers.externaldata.gatekeeper.sh")
	case slices.Contains([]string{"secret", "secrets", "secrets.v1", "secrets.core"}, resource):
		return errors.New("secrets cannot be a kind: the injector would have to list and write them")
	case slices.ContainsFunc(BuiltinKinds(), func(k *Kind) bool { return k.HasName(resource) }):
		return errors.New("the resource is built in; choose built-in kinds with --controllers")
	}
	return nil
}

func (k *Kind) addPath(field string) error {
	path, err := parsePath(field)
	if err != nil {
		return err
	}
	if slices.Contains([]string{"apiVersion", "kind", "metadata"}, path[0].key) {
		return errors.Errorf("%s cannot hold a CA", path[0].key)
	}
	if slices.ContainsFunc(k.paths, path.overlaps) {
		return errors.New("the path repeats or overlaps another field")
	}
	if k.resource == configMaps && path[0].key == "data" {
		if len(path) != 2 {
			return errors.New(`it must name one key of data; a key with a dot is written data["ca.crt"]`)
		}
		path[0].create = true // An empty ConfigMap has no data at all.
	}
	k.paths = append(k.paths, path)
	return nil
}
