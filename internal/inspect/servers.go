package inspect

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"
	"k8s.io/utils/ptr"

	"github.com/cainjector/cainjector/internal/diagnosis"
	"github.com/cainjector/cainjector/internal/diagnosis/cause"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/resolve"
)

const (
	// passingPeriod is how long the result of a passing check is reused, unless the target changes. failingPeriod is the
	// same for any other check.
	passingPeriod = 30 * time.Second
	failingPeriod = time.Second / 2
	// With real calls, a failing check is reused for longer: for a quarter of the time that it has been failing, up to
	// maxFailingPeriod. Each such check reads the API server's metrics twice, and appears in its audit log.
	failingShare, maxFailingPeriod = 4, 15 * time.Second
)

// serverChecks keeps the latest check of each target.
type serverChecks struct {
	checker diagnosis.Checker
	latest  map[resolve.ObjectID]*serverCheck
}

type serverCheck struct {
	checked verify.Target
	report  cause.Diagnosis
	until   time.Time
	// failingSince is zero if the check has passed.
	failingSince time.Time
}

// update checks the targets that have changed, or whose latest check had expired when the run started.
func (c *serverChecks) update(ctx context.Context, targets map[resolve.ObjectID]verify.Target, started time.Time) error {
	var ids []resolve.ObjectID
	var due []verify.Target
	latest := map[resolve.ObjectID]*serverCheck{}
	for id, checked := range targets {
		if last := c.latest[id]; last != nil && checked.Equal(last.checked) {
			latest[id] = last
		}
		if latest[id] == nil || !started.Before(latest[id].until) {
			ids, due = append(ids, id), append(due, checked)
		}
	}
	reports := c.checker.Check(ctx, due)
	if ctx.Err() != nil { // The servers that were cut off must not be called unreachable.
		return errors.Wrap(ctx.Err(), "checking servers")
	}
	for i, report := range reports {
		check := &serverCheck{checked: due[i], report: report, until: time.Now().Add(passingPeriod)}
		v := Judge(report.Findings())
		if v.ExitStatus != 0 || v.Has(finding.ServerCertificateStale, finding.RevokedCAInUse, finding.RotationIncomplete) {
			check.failingSince = cmp.Or(ptr.Deref(latest[ids[i]], serverCheck{}).failingSince, time.Now())
			check.until = time.Now().Add(failingPeriod)
			if c.checker.Call {
				check.until = check.until.Add(min(time.Since(check.failingSince)/failingShare, maxFailingPeriod))
			}
		}
		latest[ids[i]] = check
	}
	c.latest = latest
	return nil
}

// verify adds to each target the findings on its servers.
func (e *evaluation) verify(ctx context.Context) error {
	targets := map[resolve.ObjectID]verify.Target{}
	for n, item := range e.Targets {
		t := item.Decision.Target
		if t == nil || e.search != nil && len(e.search.heldBy(t)) == 0 {
			continue
		}
		checked := diagnosis.TargetOf(item.Decision)
		if e.search != nil {
			checked.Revoked = e.search.revokedKeys()
		}
		if e.servers.checker.Excluded.Has(t.Kind, t.Key.Name) {
			e.Targets[n].add(finding.New(finding.ServersExcluded))
		} else if t.CallsServer() {
			targets[resolve.TargetID(t)] = checked
		}
	}
	if err := e.servers.update(ctx, targets, e.started); err != nil {
		return err
	}
	for i := range e.Targets {
		item := &e.Targets[i]
		if check := e.checkOf(item); check != nil {
			report := check.report
			item.Verification, item.checked = newVerification(report), true
			item.add(report.Findings()...)
			for _, r := range slices.Concat(report.Verdicts, report.FailedCalls) {
				item.onServers = append(item.onServers, r.Finding)
				if r.AwaitsInjection {
					item.awaitInjection = append(item.awaitInjection, r.Finding)
				}
			}
			e.gaps.Add(report.Gaps)
			for _, c := range report.Calls {
				item.Calls, e.Rights = append(item.Calls, newCallCount(c)), append(e.Rights, c.MissingRights...)
			}
		}
	}
	return nil
}

// checkOf returns the latest check of a target's servers, or nil.
func (e *evaluation) checkOf(i *TargetStatus) *serverCheck {
	if i.Decision.Target == nil {
		return nil
	}
	return e.servers.latest[resolve.TargetID(i.Decision.Target)]
}
