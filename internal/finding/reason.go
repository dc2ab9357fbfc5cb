package finding

import "github.com/cainjector/cainjector/pkg/sources"

// Reason classifies a finding.
type Reason = sources.Reason

// Effect is what a finding means for a target and its calls.
type Effect int

// The effects, from the mildest to the gravest.
const (
	// Note needs no action.
	Note Effect = iota
	// OutOfReach means that only the control plane could check it, as on every managed cluster.
	OutOfReach
	// Warning is a mistake that stops nothing.
	Warning
	// CallsWillFail means that calls pass now, and will not if nothing changes.
	CallsWillFail
	// Unknown means that we could not find out whether calls pass.
	Unknown
	// Refused means that the target does not hold what it should, and stays so until somebody acts.
	Refused
	// CallsMayFail means that our own attempt failed, and that the API server's may not.
	CallsMayFail
	// CallsFail means that the API server's calls fail.
	CallsFail
)

// IsProblem reports whether the effect keeps a command from exiting with 0. Under --strict, every effect does.
func (e Effect) IsProblem() bool {
	return e >= Unknown
}

// IsFailure reports whether calls fail, or our own attempt at one did.
func (e Effect) IsFailure() bool {
	return e >= CallsMayFail
}

// IsInconclusive reports whether the effect leaves open what becomes of the API server's calls.
func (e Effect) IsInconclusive() bool {
	return e == Unknown || e == CallsMayFail
}

// Reach says how far a finding is published. Each reach includes those before it.
type Reach int

// The reaches.
const (
	// CommandOnly is for a finding that only status or check gives.
	CommandOnly Reach = iota
	// Series is for one that the daemon also has in its metrics.
	Series
	// Event is for one that the daemon also logs, and sends as an Event on an annotated target.
	Event
)

// Info is what is true of a reason.
type Info struct {
	Reason Reason
	Effect Effect
	Reach  Reach
	// Heading is that of the section of docs/troubleshooting.md that explains it.
	Heading string
}

type section struct {
	heading string
	rows    []row
}

type row struct {
	reason Reason
	effect Effect
	reach  Reach
}

// All returns every reason, in the order of the manual.
func All() (all []Info) {
	for _, s := range table {
		for _, r := range s.rows {
			all = append(all, Info{Reason: r.reason, Effect: r.effect, Reach: r.reach, Heading: s.heading})
		}
	}
	return all
}

var index = func() map[Reason]Info {
	byReason := map[Reason]Info{}
	for _, info := range All() {
		byReason[info.Reason] = info
	}
	return byReason
}()

// Lookup returns what is true of a reason. One that is not in the table is a refusal by an embedding program's source.
func Lookup(reason Reason) Info {
	if info, listed := index[reason]; listed {
		return info
	}
	return Info{Reason: reason, Effect: Refused, Reach: Event}
}

// EffectOf returns the gravest effect of the findings. It skips those that are nil or have no reason, and gives Note for none.
func EffectOf(findings ...*Finding) (gravest Effect) {
	for _, f := range findings {
		if f != nil && f.Reason != "" {
			gravest = max(gravest, Lookup(f.Reason).Effect)
		}
	}
	return gravest
}
