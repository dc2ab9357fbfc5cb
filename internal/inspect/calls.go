package inspect

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
)

// The steps in this file need the verdicts on several targets, which may come from different checks.

// targetsNamed returns the targets that an error could refer to by a name.
func (e *evaluation) targetsNamed(name string) (named []*TargetStatus) {
	for n, i := range e.Targets {
		if t := i.Decision.Target; t != nil && slices.Contains(t.Names(), name) {
			named = append(named, &e.Targets[n])
		}
	}
	return named
}

// clearNamesakes drops an ambiguous failure from a webhook, if another webhook with the same name is known to fail.
func (e *evaluation) clearNamesakes() {
	for n := range e.Targets {
		i := &e.Targets[n]
		for c, call := range i.Calls {
			isAmbiguous := func(f *finding.Finding) bool {
				return f.Cause == finding.FailureAmbiguous && f.BlockedBy == call.Webhook
			}
			if slices.ContainsFunc(i.findings, isAmbiguous) &&
				slices.ContainsFunc(e.targetsNamed(call.Webhook), func(other *TargetStatus) bool {
					return other != i && other.Kind == i.Kind && finding.EffectOf(other.findings...) == finding.CallsFail
				}) {
				i.findings, i.Calls[c].Result = slices.DeleteFunc(i.findings, isAmbiguous), verify.NotCalled
				i.add(finding.New(finding.CallNotCounted).WithEvidence("Another webhook of the same name fails").ForWebhooks([]string{call.Webhook}))
			}
		}
	}
}

// addAggregatedAPIs gives each webhook that is called through an APIService the fault of that APIService.
func (e *evaluation) addAggregatedAPIs(ctx context.Context) {
	for n := range e.Targets {
		i := &e.Targets[n]
		if !i.checked {
			continue
		}
		for _, found := range target.FindInEach(i.Decision.Target.Fields, func(f target.Field) []*finding.Finding {
			return []*finding.Finding{e.throughAPIService(ctx, f.APIService())}
		}) {
			entries := target.Entries(found.Fields)
			if found.Effect.IsFailure() { // The APIService's fault is the cause of the real call's failure.
				i.findings = slices.DeleteFunc(i.findings, func(f *finding.Finding) bool {
					return f.Effect.IsFailure() && slices.Equal(f.Entries, entries)
				})
				found.Finding = found.WithBlocker(found.Fields[0].APIService())
			}
			i.add(found.ForWebhooks(entries))
		}
	}
}

// throughAPIService returns the finding for a webhook that is called through the named APIService. It returns nil if name is
// empty, or nothing is wrong with that APIService.
func (e *evaluation) throughAPIService(ctx context.Context, name string) *finding.Finding {
	if name == "" {
		return nil
	}
	through := finding.New(finding.AggregatedAPIFails, name)
	for _, api := range e.targetsNamed(name) {
		if api.Kind != target.KindAPIService {
			continue
		}
		if cause := Judge(api.findings).Cause; cause != nil && cause.Effect != finding.Refused {
			return through.Citing(cause).WithReason(cause.Reason).WithEffect(cause.Effect).WithFailureAt(cause.FailsAt)
		}
		return nil
	}
	if _, err := e.list(ctx, target.BuiltinKind(target.KindAPIService)); err != nil {
		return through.WithReason(finding.ServerNotChecked).WithDetail(err.Error())
	}
	return through.WithEvidence("No aggregated API has that name").WithFix("Install the aggregated API, or delete the webhook").
		WithAction(finding.EditTarget)
}

// stoppedCalls returns the real calls of a target whose request another webhook has failed.
func (e *evaluation) stoppedCalls(i *TargetStatus) []verify.FieldCall {
	calls := ptr.Deref(e.checkOf(i), serverCheck{}).report.Calls
	return slices.DeleteFunc(slices.Clone(calls), func(c verify.FieldCall) bool { return c.Blocker == "" })
}

// addRefusals uses as evidence each of our requests that a webhook has failed, whatever the request was for.
func (e *evaluation) addRefusals() {
	var refusals []probe.CallError
	for _, message := range e.config.Client.TakeRefusals() {
		refusals = append(refusals, probe.ParseError(message))
	}
	for n, i := range e.Targets {
		for _, call := range e.stoppedCalls(&i) { // The error of a patch or a condition has no name of its own.
			refusals = append(refusals, probe.CallError{Kind: probe.CallFailure, Name: call.Blocker, Text: call.Error.Text})
		}
		if t := i.Decision.Target; t != nil && !i.checked && e.hasErrorAbout(t) {
			e.Targets[n].add(finding.New(finding.ErrorNotRetried))
		}
	}
	told := sets.New("")
	for _, refusal := range refusals {
		named := slices.DeleteFunc(e.targetsNamed(refusal.Name), func(i *TargetStatus) bool { return !i.checked })
		switch {
		case refusal.Kind != probe.CallFailure || told.Has(refusal.Name):
		case len(named) == 0:
			e.NotChecked = append(e.NotChecked, "The webhook "+refusal.Name+" was not checked, but it failed one of this command's requests: "+
				text.ClipMiddle(refusal.Text, maxErrorLength)+".")
		case !slices.ContainsFunc(named, func(i *TargetStatus) bool { return finding.EffectOf(i.findings...).IsFailure() }):
			for _, i := range named {
				i.add(finding.New(finding.CallsFailing).WithEvidence("The webhook failed another request of this command").WithDetail(refusal.Text).
					ForWebhooks([]string{refusal.Name}))
			}
		}
		told.Insert(refusal.Name)
	}
}
