package finding

import (
	"maps"

	"github.com/cainjector/cainjector/pkg/sources"
)

// Reason classifies a finding by what goes wrong. Its value is a promise: it is in Events, metrics and JSON.
type Reason = sources.Reason

// Cause identifies why it goes wrong, and has one wording. Its value is a promise too. Where nothing more is known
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
	// LeftOut means that the user has asked for the target's servers not to be checked.
	LeftOut
	// OutOfReach means that something was not checked, and that this is no fault of the target's: only the control plane reaches
	// its server, or another target's failure is in the way.
	OutOfReach
	// Unknown means that we could not find out whether calls pass.
	Unknown
	// Refused means that the target does not hold what it should.
	Refused
	// CallsWillFail means that calls will fail if nothing changes.
	CallsWillFail
	// TrustsRevoked means that the target trusts a certificate that was searched for.
	TrustsRevoked
	// CallsMayFail means that our own attempt failed, and that the API server's may not.
	CallsMayFail
	// CallsFail means that the API server's calls fail.
	CallsFail
)

// IsProblem reports whether the effect keeps a command from exiting with 0.
func (e Effect) IsProblem() bool {
	return e >= Unknown && e != CallsWillFail
}

// IsFailure reports whether calls fail, or our own attempt at one did.
func (e Effect) IsFailure() bool {
	return e >= CallsMayFail
}

// IsInconclusive reports whether the effect leaves open what becomes of the API server's calls.
func (e Effect) IsInconclusive() bool {
	return e == Unknown || e == CallsMayFail
}

// EffectOf returns the most urgent effect of the findings. It skips those that are nil.
func EffectOf(findings ...*Finding) (gravest Effect) {
	for _, f := range findings {
		if f != nil {
			gravest = max(gravest, f.Effect)
		}
	}
	return gravest
}

// Reach says how far a finding is published. Each reach includes those before it.
type Reach int

// The reaches.
const (
	// CommandOnly is for a finding that only a command gives.
	CommandOnly Reach = iota
	// Series is for a finding that the daemon also has in its metrics.
	Series
	// Event is for a finding that the daemon also logs, and sends as an Event on an annotated target.
	Event
)

// Info is what is true of a reason.
type Info struct {
	Effect Effect
	Reach  Reach
}

// Wording is how a cause is put. A word in braces stands for an argument of New, in the order of their first appearance.
// Two such words are no arguments: {server} is the finding's endpoint, and {presented} is the certificate that it presents.
type Wording struct {
	// Reason is empty for a cause that can lie behind several.
	Reason Reason
	// Sentence and Fix have no final full stop.
	Sentence, Fix string
}

// The files reasons_*.go fill these.
var (
	reasons  = map[Reason]Info{}
	wordings = map[Cause]Wording{}
)

// reason declares a reason, and the cause of the same name. A source words its own refusals, so their sentence is empty.
func reason(name Reason, effect Effect, reach Reach, sentence, fix string) Reason {
	reasons[name] = Info{effect, reach}
	cause(Cause(name), name, sentence, fix)
	return name
}

// cause declares a cause.
func cause(name Cause, of Reason, sentence, fix string) Cause {
	if _, declared := wordings[name]; declared {
		panic(name + " is declared twice")
	}
	wordings[name] = Wording{of, sentence, fix}
	return name
}

// All returns every reason, and every cause.
func All() (map[Reason]Info, map[Cause]Wording) {
	return maps.Clone(reasons), maps.Clone(wordings)
}

// Lookup returns what is true of a reason. A reason that is not declared is a refusal by an embedding program's source.
func Lookup(reason Reason) Info {
	if info, declared := reasons[reason]; declared {
		return info
	}
	return Info{Effect: Refused, Reach: Event}
}
