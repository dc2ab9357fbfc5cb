// Package verify finds out whether the API server's calls to a target's servers pass TLS verification.
package verify

import "github.com/cainjector/cainjector/pkg/sources"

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
