package injector

import "github.com/cainjector/cainjector/internal/target"

// The names of the built-in kinds.
const (
	KindMutatingWebhookConfiguration   = target.KindMutatingWebhookConfiguration
	KindValidatingWebhookConfiguration = target.KindValidatingWebhookConfiguration
	KindAPIService                     = target.KindAPIService
	KindCustomResourceDefinition       = target.KindCustomResourceDefinition
)

// Kind says which resource is injected into, and where its objects' CA fields are.
type Kind = target.Kind

// BuiltinKinds returns the kinds that Kubernetes itself calls over TLS.
func BuiltinKinds() []*Kind {
	return target.BuiltinKinds()
}

// Declaration describes a kind that is not built in. Its Kind method validates it and returns that kind.
type Declaration = target.Declaration

// Encoding says how a field holds its PEM.
type Encoding = target.Encoding

// The encodings of a field.
const (
	// EncodingBase64 is that of a []byte field, such as caBundle.
	EncodingBase64 = target.EncodingBase64
	// EncodingPEM is plain text, as in a ConfigMap's data.
	EncodingPEM = target.EncodingPEM
)
