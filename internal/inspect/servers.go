package inspect

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/internal/diagnosis"
	"github.com/cainjector/cainjector/internal/diagnosis/cause"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/resolve"
)

const (
	// passingPeriod is how long a check that passed stands, unless the target changes, and failingPeriod how long any other does.
	passingPeriod = 30 * time.Second
	failingPeriod = time.Second / 2
)

// serverChecks keeps the latest check of each target.
type serverChecks struct {
	checker diagnosis.Checker
	latest  map[resolve.ObjectID]*serverCheck
	reviews reviewLog
}

type serverCheck struct {
	checked verify.Target
	report  cause.Report
	until   time.Time
	// conversion is nil until a CRD's objects have been listed.
	conversion *probe.Conversion
}

// update checks the targets that have changed, or whose check no longer stands.
func (c *serverChecks) update(ctx context.Context, targets map[resolve.ObjectID]verify.Target) error {
	maps.DeleteFunc(c.latest, func(id resolve.ObjectID, check *serverCheck) bool {
		checked, wanted := targets[id]
		return !wanted || !checked.Equal(check.checked) || !time.Now().Before(check.until)
	})
	var ids []resolve.ObjectID
	var due []verify.Target
	for id, checked := range targets {
		if _, stands := c.latest[id]; !stands {
			ids, due = append(ids, id), append(due, checked)
		}
	}
	c.checker.Prober.Recall = c.reviews.recall
	reports := c.checker.Check(ctx, due)
	if ctx.Err() != nil { // The servers that were cut off must not be called unreachable.
		return errors.Wrap(ctx.Err(), "checking servers")
	}
	if c.latest == nil {
		c.latest = map[resolve.ObjectID]*serverCheck{}
	}
	for i, report := range reports {
		period := passingPeriod
		if slices.ContainsFunc(report.Results, func(r verify.Result) bool { return r.Finding != nil }) ||
			Judge(report.Remarks).Has(finding.ServerCertificateStale, finding.RevokedCAInUse) {
			period = failingPeriod
		}
		c.latest[ids[i]] = &serverCheck{checked: due[i], report: report, until: time.Now().Add(period)}
	}
	var results []verify.Result
	for _, check := range c.latest {
		results = append(results, check.report.Results...)
	}
	c.reviews = c.reviews.updated(results)
	return nil
}

// verify adds to each item what its servers show.
func (e *evaluation) verify(ctx context.Context) error {
	targets := map[resolve.ObjectID]verify.Target{}
	for n, item := range e.Items {
		t := item.Decision.Target
		if t == nil || e.search != nil && len(e.search.heldBy(t)) == 0 {
			continue
		}
		checked := diagnosis.TargetOf(item.Decision)
		if e.search != nil {
			checked.Revoked = e.search.revokedKeys()
		}
		if e.servers.checker.Excluded.Has(t.Kind, t.Key.Name) {
			e.Items[n].add(finding.New(finding.ServersExcluded))
		} else if checked.HasServers() {
			targets[resolve.TargetID(t)] = checked
		}
	}
	var counting sync.WaitGroup
	if len(targets) > 0 {
		counting.Go(func() { e.counters.refresh(ctx, e.config.Client, targets) })
	}
	err := e.servers.update(ctx, targets)
	if counting.Wait(); err != nil {
		return err
	}
	for i := range e.Items {
		item := &e.Items[i]
		if check := e.checkOf(item); check != nil {
			report := e.withInjectFix(*item, check.report)
			item.Verification, item.checked = newVerification(report), true
			item.add(report.Findings()...)
			for _, r := range report.Results {
				item.onServers = append(item.onServers, r.Finding)
			}
		}
	}
	return nil
}

// checkOf returns the latest check of an item's servers, or nil.
func (e *evaluation) checkOf(i *Item) *serverCheck {
	if i.Decision.Target == nil {
		return nil
	}
	return e.servers.latest[resolve.TargetID(i.Decision.Target)]
}
