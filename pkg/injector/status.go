package injector

import (
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inspect"
)

// What a query finds.
type (
	// Status is how one target stands. Its JSON form is an item of what `cainjector status -o json` prints.
	Status = inspect.Status
	// State says how a target stands with its source.
	State = plan.State
	// Class says how a target stands with its calls.
	Class = inspect.Class
	// CertificateStatus describes a certificate of a target.
	CertificateStatus = inspect.CertificateStatus
	// Verification is what a target's servers presented.
	Verification = inspect.Verification
	// ServerStatus is the verdict on one endpoint.
	ServerStatus = inspect.ServerStatus
	// PresentedCertificate describes a server's own certificate.
	PresentedCertificate = inspect.PresentedCertificate
	// CallCount is what has become of the real calls to one webhook.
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
	// StateUnmanaged means that the target has no annotation, so its bundle is someone else's to keep.
	StateUnmanaged = plan.StateUnmanaged
)
