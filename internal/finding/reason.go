package finding

import (
	"maps"

	"github.com/cainjector/cainjector/pkg/sources"
)

// Reason classifies a finding by what goes wrong. Its value is a stable API, since it appears in Events, metrics and JSON.
type Reason = sources.Reason

// Cause identifies why something goes wrong, and has one wording. Its value is a stable API too. If nothing more is known
// than the reason, the cause has the reason's name.
type Cause string

// Effect is what a finding means for a target and its calls.
type Effect int

// The effects, from the least urgent to the most.
const (
	// Suggestion offers an improvement, and Note needs no action.
	Suggestion Effect = iota
	Note
	// Warning is a mistake that stops nothing.
	Warning
	// Excluded means that the user has excluded the target's servers from the checks.
	Excluded
	// OutOfReach means that something was not checked, through no fault of the target. Either only the control plane can
	// reach the server, or another target's failure prevents the check.
	OutOfReach
	// Unknown means that we could not find out whether calls pass.
	Unknown
	// Refused means that the target does not hold what it should.
	Refused
	// CallsWillFail means that calls will fail if nothing changes.
	CallsWillFail
	// TrustsRevoked means that the target trusts a certificate that was searched for.
	TrustsRevoked
	// CallsMayFail means that our own connection failed, though the API server's calls may still pass.
	CallsMayFail
	// CallsFail means that the API server's calls fail.
	CallsFail
)

// IsProblem reports whether the effect keeps a command from exiting with 0.
func (e Effect) IsProblem() bool {
	return e >= Unknown && e != CallsWillFail
}

// IsFailure reports whether the API server's calls fail, or our own connection failed.
func (e Effect) IsFailure() bool {
	return e >= CallsMayFail
}

// IsInconclusive reports whether the effect leaves open whether the API server's calls pass.
func (e Effect) IsInconclusive() bool {
	return e == Unknown || e == CallsMayFail
}

// EffectOf returns the most urgent effect of the findings. It skips nil findings.
func EffectOf(findings ...*Finding) (gravest Effect) {
	for _, f := range findings {
		if f != nil {
			gravest = max(gravest, f.Effect)
		}
	}
	return gravest
}

// Reach says where a finding is published. Each value includes the values before it.
type Reach int

// The places where a finding is published.
const (
	// CommandOnly means that only the commands print the finding.
	CommandOnly Reach = iota
	// Series means that the daemon also has the finding in its metrics.
	Series
	// Event means that the daemon also logs the finding, and sends it as an Event on an annotated target.
	Event
)

// ReasonInfo holds the properties of a reason.
type ReasonInfo struct {
	Effect Effect
	Reach  Reach
}

// Wording is the text of a cause. A word in braces is a placeholder. New fills the placeholders from its arguments, in the
// order of their first appearance. Two placeholders take no argument: {server} is the finding's endpoint, and {presented} is
// the certificate that the endpoint presents.
type Wording struct {
	// Reason is empty for a cause that can explain several reasons.
	Reason Reason
	// Sentence and Fix have no final full stop.
	Sentence, Fix string
}

// The declarations in reasons_*.go fill these maps.
var (
	reasons  = map[Reason]ReasonInfo{}
	wordings = map[Cause]Wording{}
)

// reason declares a reason, and the cause of the same name. The sentence is empty if every finding with the reason has
// another cause, or is worded by a source.
//
// docs/reasons.md is generated from the declarations. It describes a reason by a comment of the form "NAME means that …",
// or by its sentence if it has no such comment.
func reason(name Reason, effect Effect, reach Reach, sentence, fix string) Reason {
	reasons[name] = ReasonInfo{effect, reach}
	cause(Cause(name), name, sentence, fix)
	return name
}

// cause declares a cause and its wording. of is empty if the cause can explain several reasons.
func cause(name Cause, of Reason, sentence, fix string) Cause {
	if _, declared := wordings[name]; declared {
		panic(name + " is declared twice")
	}
	wordings[name] = Wording{of, sentence, fix}
	return name
}

// All returns every reason, and every cause.
func All() (map[Reason]ReasonInfo, map[Cause]Wording) {
	return maps.Clone(reasons), maps.Clone(wordings)
}

// Lookup returns the properties of a reason. An undeclared reason counts as a refusal, since it comes from an embedding
// program's source.
func Lookup(reason Reason) ReasonInfo {
	if info, declared := reasons[reason]; declared {
		return info
	}
	return ReasonInfo{Effect: Refused, Reach: Event}
}
