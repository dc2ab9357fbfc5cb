package monitor

import (
	"context"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/internal/diagnosis"
	"github.com/cainjector/cainjector/internal/diagnosis/cause"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/inject/reconcile"
	"github.com/cainjector/cainjector/internal/target"
)

// clusterRestarts is the restartAPI of a real cluster.
type clusterRestarts struct {
	checker diagnosis.Checker
	gate    *reconcile.LeaderGate
}

func (c clusterRestarts) restarted(ctx context.Context) ([]*workload.Workload, error) {
	return workload.ListRestarted(ctx, c.checker.Prober.Client)
}

func (c clusterRestarts) get(ctx context.Context, w *workload.Workload) (*workload.Workload, error) {
	return (&workload.Reader{Client: c.checker.Prober.Client, Restarts: c.checker.Restarted}).Workload(ctx, w.Kind, w.Key())
}

func (c clusterRestarts) callers(ctx context.Context, w *workload.Workload) (callers []caller, _ error) {
	var targets []*target.Target
	var inputs []verify.Target
	// List every built-in kind, because a target calls the workload even if it is excluded or its kind is not injected.
	all, err := c.checker.List.All(ctx, target.BuiltinKinds())
	if err != nil {
		return nil, err
	}
	for _, t := range all {
		if input := (verify.Target{Target: *t}).InNamespace(w.Object.Namespace); input.HasServers() {
			targets, inputs = append(targets, t), append(inputs, input)
		}
	}
	for i, report := range c.checker.Check(ctx, inputs) {
		if _, calls := report.Workloads[w.Object.UID]; calls {
			callers = append(callers, caller{target: targets[i], diagnosis: report})
		}
	}
	return callers, errors.WithStack(ctx.Err())
}

func (c clusterRestarts) restart(ctx context.Context, pod cause.StalePod) error {
	return c.gate.Do(ctx, func(ctx context.Context) error {
		now := c.checker.Now()
		err := workload.Restart(ctx, c.checker.Prober.Client, pod.Owner, pod.Stored, now)
		if err == nil {
			c.checker.Restarted.Add(pod.Owner, pod.Stored, now)
		}
		return err
	})
}
