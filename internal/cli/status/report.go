package status

import (
	"fmt"
	"slices"
	"time"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/cli/installed"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inspect"
	"github.com/cainjector/cainjector/internal/lease"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/sources"
)

// statusReport is the outcome of one run of status. docs/status-reference.md describes its JSON form.
type statusReport struct {
	OK bool `json:"ok"`
	// Time is by the API server's clock. Server is the API server's address, and Context is the kubeconfig's context.
	Time    time.Time              `json:"time"`
	Server  string                 `json:"server"`
	Context string                 `json:"context"`
	Filters *filters               `json:"filters,omitempty"`
	Targets []inspect.TargetStatus `json:"targets"`
	// Injectors lists the leaders. It is nil if the user may not list Leases.
	Injectors []lease.Leader `json:"injectors,omitzero"`
	// SettingsFrom names the Lease or the Deployment whose settings were used.
	SettingsFrom string `json:"settingsFrom,omitempty"`
	Excluded     int    `json:"excluded,omitempty"`
	// Accepted counts the findings that --accept names.
	Accepted    int      `json:"accepted,omitempty"`
	Unannotated int      `json:"unannotated,omitempty"`
	NotChecked  []string `json:"notChecked,omitempty"`
	// MissingRights lists the rights whose lack prevented a check.
	MissingRights []string `json:"missingRights,omitempty"`
	// UnconfirmedLeases are the Leases that a tenant could have written. Nothing on them was used.
	UnconfirmedLeases []string `json:"unconfirmedLeases,omitempty"`
	searchEvidence

	// unconfirmed are the Leases and the Deployments that were not believed, and could change the report.
	unconfirmed installed.Records
	// fromLeader is true if the settings come from the cainjector that leads.
	fromLeader bool
	// done counts the targets that are in order.
	done                      int
	rights                    []finding.Right
	audited, verified, called bool
	// notFound says why each requested name is not a target. unlisted is true if the user may not read some kind.
	notFound []error
	unlisted bool
	// unmatched is true if the filters have left nothing to check.
	unmatched bool
	// staleTargets counts the targets whose servers --wait is still waiting for. permanentFailure is true if waiting cannot help.
	staleTargets     int
	permanentFailure bool
	// settling is true if no object trusts a revoked certificate now, and that has not yet lasted for quietPeriod.
	settling bool
}

// filters are the flags and the arguments that narrowed a query.
type filters struct {
	Selector  string   `json:"selector,omitempty"`
	Namespace string   `json:"namespace,omitempty"`
	Source    string   `json:"source,omitempty"`
	Targets   []string `json:"targets,omitempty"`
}

func newReport(found inspect.Inspection, strict, proof bool) statusReport {
	r := statusReport{
		Time: found.Time.UTC().Truncate(time.Second), Targets: []inspect.TargetStatus{}, // [] and not null
		Excluded: found.Excluded, Unannotated: found.Unannotated, NotChecked: found.NotChecked, rights: found.Rights,
	}
	for _, s := range found.Targets {
		if problem := s.Verdict.BundleProblem(); problem.Is(finding.TargetNotFound) {
			message := problem.String()
			if s.Kind != inspect.AnyKind {
				message = s.Path() + ": " + message
			}
			r.notFound = append(r.notFound, errors.New(message))
			continue
		}
		r.Targets, r.Accepted = append(r.Targets, s), r.Accepted+len(s.Accepted)
		// A search also lists an APIService that skips verification. That is only a note, whatever else is wrong with the
		// APIService.
		onlyNoted := proof && len(s.Trusting) == 0 && len(s.Notes) > 0
		if (s.OK() || onlyNoted) && (!strict || len(s.Warnings) == 0 && !slices.ContainsFunc(s.Notes, countsAsStrict)) {
			r.done++
		}
	}
	r.OK = r.done == len(found.Targets)
	return r
}

// countsAsStrict reports whether a note fails --strict. It is false for a note that says only what we could not check, or
// that will soon go away by itself.
func countsAsStrict(note *sources.Refusal) bool {
	return note.Reason != finding.HandlerNotCalled && note.CauseID != string(finding.SecretJustRenewed)
}

// requireMatch fails a report whose filters have left nothing to check. Such filters are most likely misspelt, unless --wait
// is waiting for a target to appear.
func (r *statusReport) requireMatch(waiting bool) {
	if f := r.Filters; f != nil && f.Selector+f.Namespace+f.Source != "" && len(r.Targets)+len(r.notFound)+r.Excluded == 0 {
		r.OK, r.unmatched = false, !waiting
	}
}

// await applies the conditions that --wait has in addition to an exit status of 0.
func (r *statusReport) await(untilRotated bool) {
	r.staleTargets = r.count(func(s inspect.TargetStatus) bool {
		onOldCA := s.Verdict.Has(finding.RotationIncomplete) || s.Verification != nil &&
			slices.ContainsFunc(s.Verification.Servers, func(server inspect.ServerStatus) bool { return server.RetiredCA })
		return s.Verdict.Has(finding.ServerCertificateStale) || untilRotated && onOldCA
	})
	// As with kubectl wait, the target that is waited for has to exist.
	r.OK = r.OK && r.staleTargets == 0 && (r.Filters == nil || len(r.Targets) > 0)
}

// count returns the number of targets that match.
func (r statusReport) count(match func(inspect.TargetStatus) bool) (n int) {
	for _, s := range r.Targets {
		if match(s) {
			n++
		}
	}
	return n
}

func holdsRevoked(s inspect.TargetStatus) bool {
	return len(s.Trusting) > 0
}

// incomplete returns an error if something could not be checked.
func (r statusReport) incomplete() error {
	var errs []error
	for _, message := range r.Errors {
		errs = append(errs, errors.New(message))
	}
	errs = append(errs, r.notFound...)
	if r.unmatched {
		errs = append(errs, errors.New("no target matches, so nothing was checked"))
	}
	if r.unlisted {
		errs = append(errs, errors.New("some kinds of target may not be read, so they were not checked"))
	}
	if unchecked := r.count(func(s inspect.TargetStatus) bool { return s.ExitStatus == inspect.ExitNotChecked }); unchecked > 0 {
		errs = append(errs, errors.Errorf("%s could not be checked", text.Count(unchecked, "target")))
	}
	return command.Aggregate(errs...)
}

func (r statusReport) progress() string {
	switch {
	case r.settling:
		return fmt.Sprintf("no object trusts the CA now, but that has not yet held for %s", quietPeriod)
	case len(r.Trusting) > 0:
		return "the CA is still trusted by " + text.Count(r.count(holdsRevoked), "object")
	case len(r.Targets) == 0:
		return "no target matches"
	case r.done == len(r.Targets) && r.staleTargets > 0:
		return fmt.Sprintf("servers of %s do not have their new certificate yet", text.Count(r.staleTargets, "target"))
	}
	goal := "injected"
	if r.count(func(s inspect.TargetStatus) bool { return s.Verification != nil || s.State == plan.StateUnmanaged }) > 0 {
		goal = "in order"
	}
	return fmt.Sprintf("%d of %s %s", r.done, text.Count(len(r.Targets), "target"), goal)
}
