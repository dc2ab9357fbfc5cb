package injector

import (
	"github.com/cainjector/cainjector/internal/plan"
	"github.com/cainjector/cainjector/internal/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/verify"
	"github.com/cainjector/cainjector/pkg/sources"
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
	StatePending State = "Pending"
	// StateUnknown means that the caller of Inspect may not read the source.
	StateUnknown State = "Unknown"
	// StateUnmanaged means that the target has no annotation, so its bundle is someone else's to keep.
	StateUnmanaged State = "Unmanaged"
)

// ReasonInjected is the reason of the Normal Event for a change of a bundle.
const ReasonInjected sources.Reason = "CAInjected"

// Reasons, beside those of package sources, for which a target is not injected.
const (
	ReasonUnknownAnnotation                  = resolve.ReasonUnknownAnnotation
	ReasonTargetUnsuitable                   = target.ReasonUnsuitable
	ReasonNamespaceNotAllowed                = resolve.ReasonNamespaceNotAllowed
	ReasonSourceCycle                        = resolve.ReasonSourceCycle
	ReasonWithdrawalBlocked                  = plan.ReasonWithdrawalBlocked
	ReasonDistrusted                         = plan.ReasonDistrusted
	ReasonBundleTooLarge                     = plan.ReasonTooLarge
	ReasonWriteRejected       sources.Reason = "WriteRejected"
	ReasonWriteFailed         sources.Reason = "WriteFailed"
	ReasonWriteConflict       sources.Reason = "WriteConflict"
)

// Reasons of warnings, which do not stop an injection.
const (
	ReasonMultipleSources                     = resolve.ReasonMultipleSources
	ReasonPrivateKey                          = resolve.ReasonPrivateKey
	ReasonBrokenBlock                         = resolve.ReasonBrokenBlock
	ReasonInvalidRetention                    = resolve.ReasonInvalidRetention
	ReasonRetentionUnsupported                = resolve.ReasonRetentionUnsupported
	ReasonInvalidFingerprint                  = resolve.ReasonInvalidFingerprint
	ReasonDistrustedInSource                  = resolve.ReasonDistrustedInSource
	ReasonOnCertificate                       = resolve.ReasonOnCertificate
	ReasonRetiredLimit         sources.Reason = "RetiredCALimit"
	ReasonCertManagerRunning   sources.Reason = "CertManagerInjectorRunning"
)

// Reasons that only Inspect gives.
const (
	ReasonAPIServiceUnavailable sources.Reason = "APIServiceUnavailable"
	ReasonNoOverlap             sources.Reason = "NoOverlap"
	ReasonStillTrusted          sources.Reason = "StillTrusted"
	ReasonTargetNotFound        sources.Reason = "TargetNotFound"
	ReasonNotAnnotated          sources.Reason = "NotAnnotated"
	ReasonWritePending          sources.Reason = "WritePending"
	ReasonServingUntrusted      sources.Reason = "ServingCertificateUntrusted"
	ReasonServingName           sources.Reason = "ServingCertificateNameMismatch"
	ReasonCertManagerOwnership  sources.Reason = "CertManagerOwnership"
	ReasonSharedOwnership       sources.Reason = "SharedOwnership"
)

// Reasons that a check of a target's servers gives.
const (
	ReasonServiceNotFound                = verify.ReasonServiceNotFound
	ReasonServicePortNotFound            = verify.ReasonPortNotFound
	ReasonServiceHeadless                = verify.ReasonHeadless
	ReasonNoEndpoints                    = verify.ReasonNoEndpoints
	ReasonServerUnreachable              = verify.ReasonUnreachable
	ReasonServerHandshakeFailed          = verify.ReasonHandshakeFailed
	ReasonServerNotChecked               = verify.ReasonNotChecked
	ReasonServerCertificateStale         = verify.ReasonStale
	ReasonSystemRoots                    = verify.ReasonSystemRoots
	ReasonRetiredCAInUse                 = verify.ReasonCAInUse
	ReasonServerUntrusted                = verify.ReasonUntrusted
	ReasonServerCertificateExpired       = verify.ReasonExpired
	ReasonServerCertificateNotYetValid   = verify.ReasonNotYetValid
	ReasonServerNameMismatch             = verify.ReasonNameMismatch
	ReasonServerCertificateWrongUsage    = verify.ReasonWrongUsage
	ReasonServerCertificateWeakSignature = verify.ReasonWeakSignature
	ReasonServerIssuerInvalid            = verify.ReasonIssuerInvalid
	ReasonServerCertificateInvalid       = verify.ReasonInvalid
)

// Reasons that an audit of unmanaged targets gives.
const (
	ReasonBundleEmpty           = verify.ReasonBundleEmpty
	ReasonBundleInvalid         = verify.ReasonBundleInvalid
	ReasonBundleExpired         = verify.ReasonBundleExpired
	ReasonBundleExpiringSoon    = verify.ReasonBundleExpiring
	ReasonPrivateKeyInBundle    = verify.ReasonBundlePrivateKey
	ReasonInsecureSkipTLSVerify = verify.ReasonSkipsVerification
)
