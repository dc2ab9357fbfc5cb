package inspect

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pkg/errors"
	"k8s.io/klog/v2"

	"github.com/cainjector/cainjector/internal/diagnose"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/monitor"
	"github.com/cainjector/cainjector/internal/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/verify"
)

const (
	// passingPeriod is how long a check that passed stands, unless the target changes, and failingPeriod how long any other does.
	passingPeriod = 30 * time.Second
	failingPeriod = time.Second / 2
)

// Calls is the API server's count for one entry of a webhook configuration, or for a CRD's conversions.
type Calls struct {
	Entry string
	verify.Count
}

// serverChecks keeps the latest check of each target, and the API server's counts.
type serverChecks struct {
	checker monitor.Checker
	latest  map[resolve.ObjectID]serverCheck
	counts  map[verify.CountKey]verify.Count
	counted time.Time
}

type serverCheck struct {
	subject verify.Subject
	report  diagnose.Report
	until   time.Time
}

// update checks the subjects that have changed, or whose check no longer stands.
func (c *serverChecks) update(ctx context.Context, subjects map[resolve.ObjectID]verify.Subject) error {
	maps.DeleteFunc(c.latest, func(id resolve.ObjectID, check serverCheck) bool {
		subject, wanted := subjects[id]
		return !wanted || !subject.Equal(check.subject) || !time.Now().Before(check.until)
	})
	var ids []resolve.ObjectID
	var due []verify.Subject
	for id, subject := range subjects {
		if _, stands := c.latest[id]; !stands {
			ids, due = append(ids, id), append(due, subject)
		}
	}
	var counting sync.WaitGroup
	if len(due) > 0 && time.Since(c.counted) >= passingPeriod {
		counting.Go(func() {
			var err error
			if c.counts, err = verify.ReadCounts(ctx, c.checker.Prober.Client); err != nil {
				klog.FromContext(ctx).V(2).Info("Cannot read the API server's counts of calls", "err", err)
			}
			c.counted = time.Now()
		})
	}
	reports := c.checker.Check(ctx, due)
	counting.Wait()
	if ctx.Err() != nil { // The servers that were cut off must not be called unreachable.
		return errors.Wrap(ctx.Err(), "checking servers")
	}
	if c.latest == nil {
		c.latest = map[resolve.ObjectID]serverCheck{}
	}
	for i, report := range reports {
		period := passingPeriod
		if slices.ContainsFunc(report.Results, func(r verify.Result) bool {
			return r.Finding != nil || r.Stale != nil || finding.EffectOf(r.Remarks...) == finding.CallsWillFail
		}) {
			period = failingPeriod
		}
		c.latest[ids[i]] = serverCheck{subject: due[i], report: report, until: time.Now().Add(period)}
	}
	return nil
}

// verify adds to each item what its servers show.
func (l *look) verify(ctx context.Context) error {
	subjects := map[resolve.ObjectID]verify.Subject{}
	for _, item := range l.Items {
		t := item.Decision.Target
		if t == nil || l.search != nil && len(item.Trusting) == 0 {
			continue
		}
		subject := item.Decision.Subject()
		if l.search != nil {
			subject.Revoked = l.search.revokedKeys()
		}
		if l.Checker.Excluded.Has(t.Kind, t.Key.Name) {
			l.Excluded++
		} else if subject.HasServers() {
			subjects[resolve.TargetID(t)] = subject
		}
	}
	if err := l.servers.update(ctx, subjects); err != nil {
		return err
	}
	var unproxied string
	for i := range l.Items {
		item := &l.Items[i]
		if item.Decision.Target == nil {
			continue
		}
		if check, checked := l.servers.latest[resolve.TargetID(item.Decision.Target)]; checked {
			item.setServers(check.report)
			item.setCalls(l.servers.counts)
			for _, r := range check.report.Results {
				if r.Endpoint.Proxied.Outcome == verify.Forbidden {
					unproxied = "The API server's path to the Pods was not checked: the right to get pods/proxy is missing."
				}
			}
		}
	}
	if unproxied != "" {
		l.NotChecked = append(l.NotChecked, unproxied)
	}
	return nil
}

func (i *Item) setServers(report diagnose.Report) {
	if len(report.Results) > 0 {
		i.Servers = &report
		// The check says the same as the audit, with the commands, or gives it as a cause.
		i.Warnings = slices.DeleteFunc(slices.Clone(i.Warnings), func(w *finding.Finding) bool {
			return w.Reason == finding.BundlePinsLeaf &&
				slices.ContainsFunc(report.Results, func(r verify.Result) bool { return r.Endpoint.Chain != nil })
		})
	}
	for _, r := range report.Results {
		i.addRemarks(r.Stale)
		i.addRemarks(r.Remarks...)
	}
	i.addRemarks(report.Remarks...)
}

// setCalls adds the API server's counts. They are totals since it started, so they are never more than a note.
func (i *Item) setCalls(counts map[verify.CountKey]verify.Count) {
	foundNothing := i.Finding == nil &&
		(i.Servers == nil || !slices.ContainsFunc(i.Servers.Results, func(r verify.Result) bool { return r.Finding != nil }))
	for _, f := range i.Decision.Target.Fields {
		count, counted := counts[verify.CountKey{Kind: i.Kind, Name: cmp.Or(f.Entry(), i.Key.Name)}]
		if !counted {
			continue
		}
		i.Calls = append(i.Calls, Calls{Entry: f.Entry(), Count: count})
		if foundNothing && count.Failed > 0 && count.Failed >= count.Total {
			i.addRemarks(finding.InEntries(finding.New(finding.AllCallsFailed,
				"Nothing was found wrong, yet every call that one API server has made since it started has failed (%d). "+
					"It may be over, or be a fault that only the API server meets, such as its HTTPS_PROXY", count.Failed).
				WithFix("Make a request that it matches, or read the API server's log"), target.Entries([]target.Field{f})))
		}
	}
}
