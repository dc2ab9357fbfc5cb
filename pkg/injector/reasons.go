package injector

import (
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/plan"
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
const ReasonInjected = finding.CAInjected

// Reasons, beside those of package sources, for which a target is not injected.
const (
	ReasonUnknownAnnotation   = finding.UnknownAnnotation
	ReasonTargetUnsuitable    = finding.TargetUnsuitable
	ReasonNamespaceNotAllowed = finding.NamespaceNotAllowed
	ReasonSourceCycle         = finding.SourceCycle
	ReasonWithdrawalBlocked   = finding.WithdrawalBlocked
	ReasonDistrusted          = finding.CADistrusted
	ReasonBundleTooLarge      = finding.BundleTooLarge
	ReasonWriteRejected       = finding.WriteRejected
	ReasonWriteFailed         = finding.WriteFailed
	ReasonWriteConflict       = finding.WriteConflict
)

// Reasons of warnings, which do not stop an injection.
const (
	ReasonMultipleSources      = finding.MultipleSources
	ReasonPrivateKey           = finding.PrivateKeyInSource
	ReasonBrokenBlock          = finding.BrokenPEMBlock
	ReasonInvalidRetention     = finding.InvalidRetention
	ReasonRetentionUnsupported = finding.RetentionUnsupported
	ReasonInvalidFingerprint   = finding.InvalidFingerprint
	ReasonDistrustedInSource   = finding.DistrustedCAInSource
	ReasonOnCertificate        = finding.AnnotationOnCertificate
	ReasonRetiredLimit         = finding.RetiredCALimit
	ReasonCertManagerRunning   = finding.CertManagerInjectorRunning
)

// Reasons that only Inspect gives.
const (
	ReasonAPIServiceUnavailable = finding.APIServiceUnavailable
	ReasonNoOverlap             = finding.NoOverlap
	ReasonStillTrusted          = finding.StillTrusted
	ReasonTargetNotFound        = finding.TargetNotFound
	ReasonNotAnnotated          = finding.NotAnnotated
	ReasonWritePending          = finding.WritePending
	ReasonServingUntrusted      = finding.ServingCertificateUntrusted
	ReasonServingName           = finding.ServingCertificateNameMismatch
	ReasonCertManagerOwnership  = finding.CertManagerOwnership
	ReasonSharedOwnership       = finding.SharedOwnership
)

// Reasons that a check of a target's servers gives.
const (
	ReasonServiceNotFound                = finding.ServiceNotFound
	ReasonServicePortNotFound            = finding.ServicePortNotFound
	ReasonServiceHeadless                = finding.ServiceHeadless
	ReasonNoEndpoints                    = finding.NoEndpoints
	ReasonServerUnreachable              = finding.ServerUnreachable
	ReasonServerHandshakeFailed          = finding.ServerHandshakeFailed
	ReasonServerNotChecked               = finding.ServerNotChecked
	ReasonServerCertificateStale         = finding.ServerCertificateStale
	ReasonSystemRoots                    = finding.SystemRoots
	ReasonRetiredCAInUse                 = finding.RetiredCAInUse
	ReasonServerUntrusted                = finding.ServerUntrusted
	ReasonServerCertificateExpired       = finding.ServerCertificateExpired
	ReasonServerCertificateNotYetValid   = finding.ServerCertificateNotYetValid
	ReasonServerNameMismatch             = finding.ServerNameMismatch
	ReasonServerCertificateWrongUsage    = finding.ServerCertificateWrongUsage
	ReasonServerCertificateWeakSignature = finding.ServerCertificateWeakSignature
	ReasonServerIssuerInvalid            = finding.ServerIssuerInvalid
	ReasonServerCertificateInvalid       = finding.ServerCertificateInvalid
)

// Reasons that an audit of unmanaged targets gives.
const (
	ReasonBundleEmpty           = finding.BundleEmpty
	ReasonBundleInvalid         = finding.BundleInvalid
	ReasonBundleExpired         = finding.BundleExpired
	ReasonBundleExpiringSoon    = finding.BundleExpiringSoon
	ReasonPrivateKeyInBundle    = finding.PrivateKeyInBundle
	ReasonInsecureSkipTLSVerify = finding.InsecureSkipTLSVerify
)
