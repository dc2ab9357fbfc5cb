package inspect

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/target"
)

const (
	// countGap is the least time between the two reads that show whether a count rises.
	countGap = 2 * time.Second
	// risingPeriod is how long counts that have risen stand.
	risingPeriod = 5 * time.Second
)

// counters keeps the API server's own evidence on its calls.
type counters struct {
	// before and after are the same unless some webhook that matters had failures.
	before, after probe.Counts
	failed        map[string]probe.FailedCall
	until         time.Time
	// missingRights are those that kept some of it from being read.
	missingRights []finding.Right
}

func countKey(t verify.Target, f target.Field) probe.CountKey {
	return probe.CountKey{Kind: t.Kind.Name(), Name: cmp.Or(f.Entry(), t.Key.Name)}
}

// refresh reads the evidence, unless it still stands. If the counts of any of the targets have failures, it reads them twice.
func (c *counters) refresh(ctx context.Context, client *kube.Client, targets map[resolve.ObjectID]verify.Target) {
	if time.Now().Before(c.until) {
		return
	}
	*c = counters{until: time.Now().Add(passingPeriod)}
	note := func(unread bool, right finding.Right, err error) {
		if err != nil {
			klog.FromContext(ctx).V(2).Info("Cannot read the API server's evidence on its calls", "err", err)
		} else if unread {
			c.missingRights = append(c.missingRights, right)
		}
	}
	var err error
	c.before, err = probe.ReadCounts(ctx, client)
	note(c.before.ByWebhook == nil, probe.MetricsRight, err)
	firstRead := time.Now()
	c.failed, err = probe.ReadFailedCalls(ctx, client)
	note(c.failed == nil, probe.EventsRight, err)

	var suspects []probe.CountKey
	for _, t := range targets {
		for _, f := range t.Fields {
			if c.before.ByWebhook[countKey(t, f)].Failed > 0 {
				suspects = append(suspects, countKey(t, f))
			}
		}
	}
	if c.after = c.before; len(suspects) == 0 {
		return
	}
	kube.Sleep(ctx, clock.RealClock{}, countGap-time.Since(firstRead))
	if after, err := probe.ReadCounts(ctx, client); err == nil && after.Started == c.before.Started { // Another API server's do not compare.
		c.after = after
	}
	if slices.ContainsFunc(suspects, func(key probe.CountKey) bool { return c.after.ByWebhook[key].Failed > c.before.ByWebhook[key].Failed }) {
		c.until = time.Now().Add(risingPeriod)
	}
}

// judgeCalls adds the counts to each item, and what they and a real conversion say of those whose servers have not failed.
func (e *evaluation) judgeCalls(ctx context.Context) {
	e.convert(ctx)
	for n := range e.Items {
		i := &e.Items[n]
		check := e.checkOf(i)
		if check == nil {
			continue
		}
		e.Rights = append(e.Rights, e.counters.missingRights...)
		failing := finding.EffectOf(i.found...).IsFailure()
		conversion := ptr.Deref(check.conversion, probe.Conversion{})
		if problem := check.checked.JudgeConversion(conversion); problem != nil {
			i.add(problem)
			failing = true
		}
		if conversion.Unlisted {
			e.NotChecked = append(e.NotChecked, "The objects of "+i.Name+" could not be listed, so no real conversion was tried.")
		}

		allPass := true
		for _, f := range check.checked.Fields {
			if f.Webhook == nil || !f.IsCalled() {
				continue
			}
			calls := e.callsOf(ctx, *i, check, f, failing)
			if calls.After.Total > 0 {
				i.Calls = append(i.Calls, CallCount{Webhook: f.Entry(), Total: calls.After.Total, Failed: calls.After.Failed})
			}
			allPass = allPass && (calls.Pass() || conversion.Converted)
			problem := check.checked.JudgeCalls(f, calls, e.Time)
			if !failing && (!conversion.Converted || problem.Is(finding.CallsFailing)) {
				i.add(problem)
			}
		}
		if allPass { // Real calls settle what our own could not.
			i.found = slices.DeleteFunc(i.found, func(f *finding.Finding) bool { return f.Is(finding.CallInconclusive, finding.APIServerUsesProxy) })
		}
	}
}

// callsOf returns the evidence on a field. It is zero if another target with the same entry fails, and so accounts for it.
func (e *evaluation) callsOf(ctx context.Context, i Item, check *serverCheck, f target.Field, failing bool) verify.Calls {
	key := countKey(check.checked, f)
	calls := verify.Calls{
		Before: e.counters.before.ByWebhook[key], After: e.counters.after.ByWebhook[key], Failed: e.counters.failed[f.Entry()],
		Changed:   check.report.Changed,
		UsesProxy: slices.ContainsFunc(i.found, func(w *finding.Finding) bool { return w.Is(finding.APIServerUsesProxy) }),
	}
	if failing || calls.After.Failed == 0 && calls.Failed.Time.IsZero() || f.Entry() == "" {
		return calls
	}
	isNamesake := func(t *target.Target) bool {
		return t != nil && t.UID != check.checked.UID && t.Kind.Name() == i.Kind &&
			slices.ContainsFunc(t.Fields, func(other target.Field) bool { return other.IsCalled() && other.Entry() == f.Entry() })
	}
	if slices.ContainsFunc(e.Items, func(other Item) bool {
		return isNamesake(other.Decision.Target) && finding.EffectOf(other.found...).IsFailure()
	}) {
		return verify.Calls{}
	}
	all, _ := e.servers.checker.List(ctx, check.checked.Kind) // A namesake that cannot be seen is rare enough.
	calls.Shared = slices.ContainsFunc(all, isNamesake)
	return calls
}

// convert has the API server convert real objects of each CRD whose servers have not failed.
func (e *evaluation) convert(ctx context.Context) {
	kube.InParallel(slices.Collect(maps.Values(e.servers.latest)), func(_ int, check *serverCheck) {
		t := check.checked
		if e.config.Call && check.conversion == nil && t.Kind.Name() == target.KindCustomResourceDefinition && t.Fields[0].IsCalled() &&
			!slices.ContainsFunc(check.report.Results, verify.Result.Fails) {
			check.conversion = new(probe.Convert(ctx, e.config.Client, schema.ParseGroupResource(t.Key.Name), t.Fields[0].Webhook))
		}
	})
}
