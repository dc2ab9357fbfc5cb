package injector

import "github.com/cainjector/cainjector/pkg/sources"

// State says how a target stands with its source.
type State string

// The states of a target.
const (
	// StateInjected means that every CA field holds what it should.
	StateInjected State = "Injected"
	// StateNothingToInject means that the target has no CA field, like a CRD without a conversion webhook.
	StateNothingToInject State = "NothingToInject"
	// StateOutOfDate means that a write is due.
	StateOutOfDate State = "OutOfDate"
	// StateRefused means that the target is left as it is until a person acts.
	StateRefused State = "Refused"
	// StatePending means that the source has not been read yet.
	StatePending State = "Pending"
)

// ReasonInjected is the reason of the Normal Event for a change of a bundle.
const ReasonInjected sources.Reason = "CAInjected"

// Reasons, beside those of package sources, for which a target is not injected.
const (
	ReasonUnknownAnnotation   sources.Reason = "UnknownAnnotation"
	ReasonTargetUnsuitable    sources.Reason = "TargetUnsuitable"
	ReasonNamespaceNotAllowed sources.Reason = "NamespaceNotAllowed"
	ReasonSourceCycle         sources.Reason = "SourceCycle"
	ReasonWriteRejected       sources.Reason = "WriteRejected"
	ReasonWriteFailed         sources.Reason = "WriteFailed"
	ReasonWriteConflict       sources.Reason = "WriteConflict"
)

// Reasons of warnings, which do not stop an injection.
const (
	ReasonMultipleSources    sources.Reason = "MultipleSources"
	ReasonPrivateKey         sources.Reason = "PrivateKeyInSource"
	ReasonBrokenBlock        sources.Reason = "BrokenPEMBlock"
	ReasonInvalidRetention   sources.Reason = "InvalidRetention"
	ReasonCertManagerRunning sources.Reason = "CertManagerInjectorRunning"
)

// Reasons that only Inspect gives.
const (
	ReasonTargetNotFound   sources.Reason = "TargetNotFound"
	ReasonNotAnnotated     sources.Reason = "NotAnnotated"
	ReasonWritePending     sources.Reason = "WritePending"
	ReasonServingUntrusted sources.Reason = "ServingCertificateUntrusted"
	ReasonServingName      sources.Reason = "ServingCertificateNameMismatch"
	ReasonSharedOwnership  sources.Reason = "SharedOwnership"
)
