package injector

import (
	"github.com/cainjector/cainjector/internal/plan"
	"github.com/cainjector/cainjector/internal/reason"
)

// State says how a target stands with its source.
type State string

// The states of a target.
const (
	// StateInjected means that every CA field holds what it should.
	StateInjected = State(plan.StateInjected)
	// StateNothingToInject means that the target has no CA field, like a CRD without a conversion webhook.
	StateNothingToInject = State(plan.StateNothingToInject)
	// StateOutOfDate means that a write is due.
	StateOutOfDate = State(plan.StateOutOfDate)
	// StateRefused means that the target is left as it is until a person acts.
	StateRefused = State(plan.StateRefused)
	// StatePending means that the source has not been read yet, or cannot be read now.
	StatePending = State(plan.StatePending)
	// StateUnknown means that the caller of Inspect may not read the source.
	StateUnknown = State(plan.StateUnknown)
	// StateUnmanaged means that the target has no annotation, so its bundle is someone else's to keep.
	StateUnmanaged = State(plan.StateUnmanaged)
)

// ReasonInjected is the reason of the Normal Event for a change of a bundle.
const ReasonInjected = reason.CAInjected

// Reasons, beside those of package sources, for which a target is not injected.
const (
	ReasonUnknownAnnotation   = reason.UnknownAnnotation
	ReasonTargetUnsuitable    = reason.TargetUnsuitable
	ReasonNamespaceNotAllowed = reason.NamespaceNotAllowed
	ReasonSourceCycle         = reason.SourceCycle
	ReasonWithdrawalBlocked   = reason.WithdrawalBlocked
	ReasonDistrusted          = reason.CADistrusted
	ReasonBundleTooLarge      = reason.BundleTooLarge
	ReasonWriteRejected       = reason.WriteRejected
	ReasonWriteFailed         = reason.WriteFailed
	ReasonWriteConflict       = reason.WriteConflict
)

// Reasons of warnings, which do not stop an injection.
const (
	ReasonMultipleSources      = reason.MultipleSources
	ReasonPrivateKey           = reason.PrivateKeyInSource
	ReasonBrokenBlock          = reason.BrokenPEMBlock
	ReasonInvalidRetention     = reason.InvalidRetention
	ReasonRetentionUnsupported = reason.RetentionUnsupported
	ReasonInvalidFingerprint   = reason.InvalidFingerprint
	ReasonDistrustedInSource   = reason.DistrustedCAInSource
	ReasonOnCertificate        = reason.AnnotationOnCertificate
	ReasonRetiredLimit         = reason.RetiredCALimit
	ReasonCertManagerRunning   = reason.CertManagerInjectorRunning
)

// Reasons that only Inspect gives.
const (
	ReasonAPIServiceUnavailable = reason.APIServiceUnavailable
	ReasonNoOverlap             = reason.NoOverlap
	ReasonStillTrusted          = reason.StillTrusted
	ReasonTargetNotFound        = reason.TargetNotFound
	ReasonNotAnnotated          = reason.NotAnnotated
	ReasonWritePending          = reason.WritePending
	ReasonServingUntrusted      = reason.ServingCertificateUntrusted
	ReasonServingName           = reason.ServingCertificateNameMismatch
	ReasonCertManagerOwnership  = reason.CertManagerOwnership
	ReasonSharedOwnership       = reason.SharedOwnership
)

// Reasons that a check of a target's servers gives.
const (
	ReasonServiceNotFound                = reason.ServiceNotFound
	ReasonServicePortNotFound            = reason.ServicePortNotFound
	ReasonServiceHeadless                = reason.ServiceHeadless
	ReasonNoEndpoints                    = reason.NoEndpoints
	ReasonServerUnreachable              = reason.ServerUnreachable
	ReasonServerHandshakeFailed          = reason.ServerHandshakeFailed
	ReasonServerNotChecked               = reason.ServerNotChecked
	ReasonServerCertificateStale         = reason.ServerCertificateStale
	ReasonSystemRoots                    = reason.SystemRoots
	ReasonRetiredCAInUse                 = reason.RetiredCAInUse
	ReasonServerUntrusted                = reason.ServerUntrusted
	ReasonServerCertificateExpired       = reason.ServerCertificateExpired
	ReasonServerCertificateNotYetValid   = reason.ServerCertificateNotYetValid
	ReasonServerNameMismatch             = reason.ServerNameMismatch
	ReasonServerCertificateWrongUsage    = reason.ServerCertificateWrongUsage
	ReasonServerCertificateWeakSignature = reason.ServerCertificateWeakSignature
	ReasonServerIssuerInvalid            = reason.ServerIssuerInvalid
	ReasonServerCertificateInvalid       = reason.ServerCertificateInvalid
)

// Reasons that an audit of unmanaged targets gives.
const (
	ReasonBundleEmpty           = reason.BundleEmpty
	ReasonBundleInvalid         = reason.BundleInvalid
	ReasonBundleExpired         = reason.BundleExpired
	ReasonBundleExpiringSoon    = reason.BundleExpiringSoon
	ReasonPrivateKeyInBundle    = reason.PrivateKeyInBundle
	ReasonInsecureSkipTLSVerify = reason.InsecureSkipTLSVerify
)
