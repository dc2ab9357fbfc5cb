package sources

// Annotations on a target that select a built-in source, in order of precedence.
const (
	SecretAnnotation             = "cert-manager.io/inject-ca-from-secret"
	CertificateAnnotation        = "cert-manager.io/inject-ca-from"
	APIServerAnnotation          = "cert-manager.io/inject-apiserver-ca"
	ConfigMapAnnotation          = "cainjector.dev/inject-ca-from-configmap"
	ClusterTrustBundleAnnotation = "cainjector.dev/inject-ca-from-clustertrustbundle"
)

// Annotations on the object that holds a CA.
const (
	// ConsentAnnotation lets targets name a Secret directly. Its value must be exactly "true".
	ConsentAnnotation = "cert-manager.io/allow-direct-injection"
	// CertificateNameAnnotation names the Certificate that a Secret was issued for.
	CertificateNameAnnotation = "cert-manager.io/certificate-name"
)

// AnnotationPrefix begins the annotations that cainjector adds to cert-manager's.
const AnnotationPrefix = "cainjector.dev/"
