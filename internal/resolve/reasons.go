package resolve

import "github.com/cainjector/cainjector/pkg/sources"

// The reasons that resolving adds to those of package sources. Package injector exports them.
const (
	ReasonUnknownAnnotation    sources.Reason = "UnknownAnnotation"
	ReasonNamespaceNotAllowed  sources.Reason = "NamespaceNotAllowed"
	ReasonSourceCycle          sources.Reason = "SourceCycle"
	ReasonMultipleSources      sources.Reason = "MultipleSources"
	ReasonPrivateKey           sources.Reason = "PrivateKeyInSource"
	ReasonBrokenBlock          sources.Reason = "BrokenPEMBlock"
	ReasonRetentionUnsupported sources.Reason = "RetentionUnsupported"
	ReasonInvalidFingerprint   sources.Reason = "InvalidFingerprint"
	ReasonDistrustedInSource   sources.Reason = "DistrustedCAInSource"
	ReasonOnCertificate        sources.Reason = "AnnotationOnCertificate"
	ReasonInvalidRetention     sources.Reason = "InvalidRetention"
)
