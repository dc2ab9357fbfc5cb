package sources

import (
	"fmt"
	"strings"

	"github.com/pkg/errors"
)

// Reason classifies a Refusal. It is the reason of the Event and a label of the metrics.
type Reason string

// The reasons for which a source is refused.
const (
	ReasonInvalidReference Reason = "InvalidReference"
	ReasonDisabled         Reason = "SourceDisabled"
	ReasonOutOfScope       Reason = "SourceOutOfScope"
	ReasonNotFound         Reason = "SourceNotFound"
	ReasonForbidden        Reason = "SourceForbidden"
	ReasonNotServed        Reason = "SourceNotServed"
	ReasonUnavailable      Reason = "SourceUnavailable"
	ReasonLimitReached     Reason = "WatchLimitReached"
	ReasonWrongAnnotation  Reason = "WrongAnnotation"
	ReasonNoConsent        Reason = "ConsentMissing"
	ReasonSecretMismatch   Reason = "SecretMismatch"
	ReasonKeyMissing       Reason = "KeyMissing"
	ReasonInvalidKey       Reason = "InvalidKey"
	ReasonInvalidCA        Reason = "InvalidCA"
	ReasonExpired          Reason = "CAExpired"
)

// Refusal explains why something is not done, and what would put it right.
// Its text is published in Events, so it must never quote a source's data.
type Refusal struct {
	Reason Reason `json:"reason"`
	// CauseID is the stable name of the cause. Package injector sets it in its results, and a source leaves it empty.
	CauseID string `json:"causeID,omitempty"`
	// Cause names the object at fault and what is wrong with it. It has no final full stop.
	Cause string `json:"cause"`
	// Fix says what a person can do. It has no final full stop. In the results of package injector, backquotes mark commands
	// and nothing else.
	Fix string `json:"fix"`

	command string // It is a string and not a slice, so that a Refusal is comparable.
}

// Refuse returns a Refusal with a formatted cause.
func Refuse(reason Reason, format string, args ...any) *Refusal {
	return &Refusal{Reason: reason, Cause: fmt.Sprintf(format, args...)}
}

// WithFix returns a copy of the refusal with a formatted fix.
func (r *Refusal) WithFix(format string, args ...any) *Refusal {
	return &Refusal{Reason: r.Reason, CauseID: r.CauseID, Cause: r.Cause, Fix: fmt.Sprintf(format, args...)}
}

// Error returns the cause and the fix as two sentences.
func (r *Refusal) Error() string {
	if r.Fix == "" {
		return r.Cause + "."
	}
	return r.Cause + ". " + r.Fix + "."
}

// AsRefusal returns the Refusal in err's chain, or nil.
func AsRefusal(err error) *Refusal {
	var refusal *Refusal
	errors.As(err, &refusal)
	return refusal
}

// ReasonOf returns the reason of the Refusal in err's chain, or "".
func ReasonOf(err error) Reason {
	if refusal := AsRefusal(err); refusal != nil {
		return refusal.Reason
	}
	return ""
}

// withKubectl sets the arguments of the kubectl command that carries out the refusal's fix. No argument may contain a space.
func (r *Refusal) withKubectl(args ...string) *Refusal {
	r.command = "kubectl " + strings.Join(args, " ")
	return r
}

// Command returns the program and the arguments that carry out the refusal's fix. Only some refusals of the built-in sources
// have a command.
func (r *Refusal) Command() []string {
	return strings.Fields(r.command)
}
