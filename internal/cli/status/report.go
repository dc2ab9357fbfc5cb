package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/daemon"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inspect"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/injector"
	"github.com/cainjector/cainjector/pkg/sources"
)

// report is the outcome of one run of status. docs/status.md describes its JSON form.
type report struct {
	OK bool `json:"ok"`
	// Time is by the API server's clock, Server is its address, and Context is the kubeconfig's.
	Time    time.Time         `json:"time"`
	Server  string            `json:"server"`
	Context string            `json:"context"`
	Filters *filters          `json:"filters,omitempty"`
	Targets []injector.Status `json:"targets"`
	// Injectors is nil if the user may not look for them.
	Injectors   []daemon.Leader `json:"injectors,omitzero"`
	Excluded    int             `json:"excluded,omitempty"`
	Unannotated int             `json:"unannotated,omitempty"`
	NotChecked  []string        `json:"notChecked,omitempty"`
	evidence

	// done counts the targets that are in order.
	done              int
	audited, verified bool
	// settling is true if no object trusts a revoked certificate, and that has not lasted yet.
	settling bool
}

// filters are what narrowed a query.
type filters struct {
	Selector  string   `json:"selector,omitempty"`
	Namespace string   `json:"namespace,omitempty"`
	Source    string   `json:"source,omitempty"`
	Targets   []string `json:"targets,omitempty"`
}

func newReport(found injector.Result, strict, proof bool) report {
	r := report{
		Time: found.Time.UTC().Truncate(time.Second), Targets: append([]injector.Status{}, found.Statuses...), // [] and not null
		Excluded: found.Excluded, Unannotated: found.Unannotated, NotChecked: found.NotChecked,
	}
	for _, s := range r.Targets {
		// A proof also lists an APIService that trusts anything, which is only a note, whatever else is wrong with it.
		onlyNoted := proof && len(s.Trusting) == 0 && len(s.Notes) > 0
		if (s.OK() || onlyNoted) && (!strict || len(s.Warnings)+len(s.Notes) == 0) {
			r.done++
		}
	}
	r.OK = r.done == len(r.Targets)
	return r
}

// count returns the number of targets that match.
func (r report) count(match func(injector.Status) bool) (n int) {
	for _, s := range r.Targets {
		if match(s) {
			n++
		}
	}
	return n
}

func holdsRevoked(s injector.Status) bool {
	return len(s.Trusting) > 0
}

// incomplete returns an error if something could not be looked at.
func (r report) incomplete() error {
	var errs []error
	for _, message := range r.Errors {
		errs = append(errs, errors.New(message))
	}
	if unchecked := r.count(func(s injector.Status) bool { return s.Class == inspect.NotChecked }); unchecked > 0 {
		errs = append(errs, errors.Errorf("%s could not be checked", text.Count(unchecked, "target")))
	}
	return command.Aggregate(errs...)
}

func (r report) progress() string {
	switch {
	case r.settling:
		return fmt.Sprintf("no object trusts it now, but that has not held for %s on end", quietPeriod)
	case len(r.Trusting) > 0:
		return "it is still trusted by " + text.Count(r.count(holdsRevoked), "object")
	case len(r.Targets) == 0:
		return "no target matches"
	}
	goal := "injected"
	if r.count(func(s injector.Status) bool { return s.Verification != nil || s.State == injector.StateUnmanaged }) > 0 {
		goal = "in order"
	}
	return fmt.Sprintf("%d of %s %s", r.done, text.Count(len(r.Targets), "target"), goal)
}

// summary is the last line of the table.
func (r report) summary() string {
	var sentences []string
	switch {
	case len(r.Trusting) > 0:
		sentences = r.proofSummary()
	case len(r.Targets) == 0 && r.Filters != nil:
		sentences = []string{"No target matches."}
	case len(r.Targets) == 0 && r.audited:
		sentences = []string{"No targets found."}
	case len(r.Targets) == 0:
		sentences = []string{"No annotated targets found."}
	default:
		sentences = []string{text.Count(len(r.Targets), "target") + ": " + r.tally() + "."}
		if !r.verified {
			sentences = append(sentences, "Servers were not checked; --verify does that.")
		}
	}
	if r.Excluded > 0 {
		sentences = append(sentences, fmt.Sprintf("--exclude left out %s.", text.Count(r.Excluded, "target")))
	}
	if r.Unannotated > 0 {
		sentences = append(sentences, fmt.Sprintf("Left out: %s, which --all adds.", text.Count(r.Unannotated, "unannotated target")))
	}
	return strings.Join(sentences, " ")
}

// classNames are the words of the summary.
var classNames = map[inspect.Class]string{
	inspect.Failing: "failing", inspect.WillFail: "will fail", inspect.NotInjected: "not injected", inspect.NotChecked: "not checked",
	inspect.InOrder: "in order",
}

func (r report) tally() string {
	var parts []string
	for _, class := range inspect.Classes {
		if n := r.count(func(s injector.Status) bool { return s.Class == class }); n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", classNames[class]))
		}
	}
	return strings.Join(parts, ", ")
}

func (r report) proofSummary() []string {
	holders := r.count(holdsRevoked)
	switch {
	case holders == 0 && len(r.Errors) > 0:
		return []string{"Nothing was found, but not every kind could be listed."}
	case r.settling:
		return []string{"Not proven: " + r.progress() + "."}
	case holders == 0:
		return []string{"No object trusts it."}
	}
	sentences := []string{"It is trusted by " + text.Count(holders, "object") + "."}
	dependent := r.count(func(s injector.Status) bool {
		return slices.ContainsFunc(s.Warnings, func(w *sources.Refusal) bool { return w.Reason == finding.RevokedCAInUse })
	})
	unproven := r.count(func(s injector.Status) bool {
		return holdsRevoked(s) && (s.Verification == nil || s.Verification.Passed < s.Verification.Tried)
	})
	switch {
	case !r.verified:
		return append(sentences, "--verify shows which servers depend on it.")
	case dependent > 0:
		return append(sentences, fmt.Sprintf("Servers of %s depend on it: do not distrust it yet.", text.Count(dependent, "object")))
	case unproven > 0:
		return append(sentences,
			fmt.Sprintf("No server was seen to depend on it, but those of %s failed or were not seen.", text.Count(unproven, "object")))
	}
	return append(sentences, "No server depends on it.")
}
