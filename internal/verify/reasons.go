// Package verify finds out whether the API server's calls to a target's servers pass TLS verification.
package verify

import "github.com/cainjector/cainjector/pkg/sources"

// The reasons for which a server presents no chain.
const (
	ReasonServiceNotFound sources.Reason = "ServiceNotFound"
	ReasonPortNotFound    sources.Reason = "ServicePortNotFound"
	ReasonHeadless        sources.Reason = "ServiceHeadless"
	ReasonNoEndpoints     sources.Reason = "NoEndpoints"
	ReasonUnreachable     sources.Reason = "ServerUnreachable"
	ReasonHandshakeFailed sources.Reason = "ServerHandshakeFailed"
	// ReasonNotChecked says nothing about the server: the check itself could not be made.
	ReasonNotChecked sources.Reason = "ServerNotChecked"
)

// The reasons of remarks on a server that passes.
const (
	ReasonStale       sources.Reason = "ServerCertificateStale"
	ReasonSystemRoots sources.Reason = "SystemRoots"
	ReasonCAInUse     sources.Reason = "RetiredCAInUse"
)

// The faults of a certificate chain.
const (
	ReasonUntrusted     sources.Reason = "ServerUntrusted"
	ReasonExpired       sources.Reason = "ServerCertificateExpired"
	ReasonNotYetValid   sources.Reason = "ServerCertificateNotYetValid"
	ReasonNameMismatch  sources.Reason = "ServerNameMismatch"
	ReasonWrongUsage    sources.Reason = "ServerCertificateWrongUsage"
	ReasonWeakSignature sources.Reason = "ServerCertificateWeakSignature"
	ReasonIssuerInvalid sources.Reason = "ServerIssuerInvalid"
	ReasonInvalid       sources.Reason = "ServerCertificateInvalid"
)

// The reasons that an audit of bundles gives.
const (
	ReasonBundleEmpty       sources.Reason = "BundleEmpty"
	ReasonBundleInvalid     sources.Reason = "BundleInvalid"
	ReasonBundleExpired     sources.Reason = "BundleExpired"
	ReasonBundleExpiring    sources.Reason = "BundleExpiringSoon"
	ReasonBundlePrivateKey  sources.Reason = "PrivateKeyInBundle"
	ReasonSkipsVerification sources.Reason = "InsecureSkipTLSVerify"
)
