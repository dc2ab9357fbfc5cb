package injector

import "github.com/cainjector/cainjector/internal/target"

// Kind says which resource is injected into, and where its objects' CA fields are.
type Kind target.Kind

func (k *Kind) internal() *target.Kind {
	return (*target.Kind)(k)
}

// Name identifies the kind in flags and reports. A declared kind is named after its resource.
func (k *Kind) Name() string {
	return k.internal().Name()
}

// HasName reports whether name is the kind's singular, plural or short name, with or without its group.
func (k *Kind) HasName(name string) bool {
	return k.internal().HasName(name)
}

// BuiltinKinds returns the kinds that Kubernetes itself calls over TLS.
func BuiltinKinds() (kinds []*Kind) {
	for _, kind := range target.BuiltinKinds() {
		kinds = append(kinds, (*Kind)(kind))
	}
	return kinds
}

// Declaration describes a kind that is not built in.
type Declaration struct {
	// Resource is the plural name and the group, such as providers.externaldata.gatekeeper.sh.
	Resource string `json:"resource"`
	// Fields are paths such as spec.caBundle, webhooks[*].clientConfig.caBundle or data["ca.crt"].
	Fields []string `json:"fields"`
	// Encoding is base64 unless set.
	Encoding Encoding `json:"encoding,omitempty"`
	// Selector is a label selector. Only objects that match are watched.
	Selector string `json:"selector,omitempty"`
	// ObjectKind is the value of the objects' kind field. Only the check of manifests needs it, and only for an irregular
	// plural.
	ObjectKind string `json:"kind,omitempty"`
}

// Kind validates the declaration and returns the kind that it describes.
func (d Declaration) Kind() (*Kind, error) {
	kind, err := target.Declaration{Resource: d.Resource, Fields: d.Fields, Encoding: target.Encoding(d.Encoding), Selector: d.Selector,
		ObjectKind: d.ObjectKind}.Kind()
	return (*Kind)(kind), err
}

// Encoding says how a field holds its PEM.
type Encoding string

// The encodings of a field.
const (
	// EncodingBase64 is the encoding of a []byte field, such as caBundle.
	EncodingBase64 = Encoding(target.EncodingBase64)
	// EncodingPEM is plain text, as in a ConfigMap's data.
	EncodingPEM = Encoding(target.EncodingPEM)
)
