package injector

import (
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inspect"
)

// The types that a query returns.
type (
	// Status describes one target. Its JSON form is an item of what `cainjector status -o json` prints.
	Status = inspect.Status
	// State says whether a target holds the CA of its source.
	State = plan.State
	// Class says whether the calls to a target's servers pass.
	Class = inspect.Class
	// CertificateStatus describes a certificate of a target.
	CertificateStatus = inspect.CertificateStatus
	// Verification is what a target's servers presented.
	Verification = inspect.Verification
	// ServerStatus is the verdict on one endpoint.
	ServerStatus = inspect.ServerStatus
	// PresentedCertificate describes a server's own certificate.
	PresentedCertificate = inspect.PresentedCertificate
	// CallCount has the API server's counts of the real calls to one webhook.
	CallCount = inspect.CallCount
	// Result is all that one run of a query finds.
	Result = inspect.Result
)

// The states of a target.
const (
	// StateInjected means that every CA field holds what it should.
	StateInjected = plan.StateInjected
	// StateNothingToInject means that the target has no CA field, like a CRD without a conversion webhook.
	StateNothingToInject = plan.StateNothingToInject
	// StateOutOfDate means that a write is due.
	StateOutOfDate = plan.StateOutOfDate
	// StateRefused means that the target is left as it is until a person acts.
	StateRefused = plan.StateRefused
	// StatePending means that the source has not been read yet, or cannot be read now.
	StatePending = plan.StatePending
	// StateUnknown means that the caller of Inspect may not read the source.
	StateUnknown = plan.StateUnknown
	// StateUnmanaged means that the target has no annotation, so the injector does not write its bundle.
	StateUnmanaged = plan.StateUnmanaged
)
