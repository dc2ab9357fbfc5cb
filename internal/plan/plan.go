// Package plan decides what a target should hold, and builds the patch that gets it there.
// It is pure: the same target, CA, policy and time always give the same plan.
package plan

import (
	"time"

	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// State says how a target stands with its source. Package injector describes the values.
type State string

// The states that a plan can find.
const (
	StateInjected        State = "Injected"
	StateNothingToInject State = "NothingToInject"
	StateOutOfDate       State = "OutOfDate"
	StateRefused         State = "Refused"
)

// Source is what became of reading a target's source: a CA, or the reason why there is none to inject.
type Source struct {
	CA      sources.CA
	Refusal *sources.Refusal
}

// Policy says what becomes of the certificates that a target holds and its source does not.
type Policy struct {
	Retention bundle.Retention
	// AddOnly removes nothing. It is for a source that could not be confirmed.
	AddOnly bool
}

// Plan is what should become of a target.
type Plan struct {
	State State
	// Problem is set if the target is refused.
	Problem *sources.Refusal
	Change
}

// New plans for a target.
func New(t *target.Target, source Source, policy Policy, now time.Time) Plan {
	switch {
	case t.Unsuitable != nil:
		return Plan{State: StateRefused, Problem: t.Unsuitable}
	case len(t.Fields) == 0:
		return Plan{State: StateNothingToInject}
	case source.Refusal != nil:
		return Plan{State: StateRefused, Problem: source.Refusal}
	}

	change := newChange(t, source.CA.Certificates, bundle.Policy{
		Retention:   policy.Retention,
		Retirements: RetirementsOf(t),
		// A block that cannot be read may be a certificate that is still in use.
		Hold: policy.AddOnly || source.CA.Broken > 0,
	}, now)
	if len(change.Edits) > 0 {
		return Plan{State: StateOutOfDate, Change: change}
	}
	return Plan{State: StateInjected, Change: change}
}
