package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/process"
)

// trial is one contender's turn at a scenario, on targets and as a user of its own.
type trial struct {
	*bench
	scenario scenario
	who      contender
	name     string
	user     cluster.User
	workload workload
	observer observer
	// args are more flags for cainjector.
	args []string
	// process is nil when the contender is the floor, which runs inside the benchmark.
	process *process.Process
	// anonymous receives the process's peak of anonymous memory once the process has ended.
	anonymous chan float64
	figures   figures
}

// step takes one measurement and adds its figures to a trial.
type step func(*trial, context.Context) error

func (b *bench) try(ctx context.Context, s scenario, who contender) (_ figures, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel() // It ends the observer, and the process of a trial that fails.

	b.trials++
	t := &trial{bench: b, scenario: s, who: who, name: fmt.Sprintf("trial%03d", b.trials), figures: figures{}, args: s.args}
	t.workload = newWorkload(t.name, s)
	t.user, err = b.cluster.AddUser(t.name, cluster.Almighty)
	if err != nil {
		return nil, err
	}
	t.observer, err = observe(ctx, b.cluster, t.name)
	if err != nil {
		return nil, err
	}
	if err := b.create(ctx, t.workload.objects()...); err != nil {
		return nil, err
	}

	if s.configMaps > 0 {
		kinds := filepath.Join(b.cluster.Dir, "kinds.yaml")
		if err := os.WriteFile(kinds, []byte(`kinds: [{resource: configmaps, fields: ['data["ca.crt"]'], encoding: pem}]`), 0o600); err != nil {
			return nil, errors.WithStack(err)
		}
		t.args = []string{"--extra-kinds", kinds}
	}

	steps := s.only
	if steps == nil {
		steps = slices.Concat([]step{(*trial).start, (*trial).rotateAll}, s.steps, []step{(*trial).restart})
	}
	for _, step := range steps {
		if err := step(t, ctx); err != nil {
			return nil, t.explain(err)
		}
	}
	if err := t.stop(); err != nil {
		return nil, err
	}
	return t.figures, t.workload.remove(ctx, b.cluster)
}

// launch starts the binary. It sets only the flags for leader election and for the listening addresses.
func (t *trial) launch(ctx context.Context) (err error) {
	binary, args := *ourBinary, slices.Concat(process.Loopback, t.args)
	if t.who == peer {
		binary, args = *peerBinary, []string{"--metrics-listen-address=127.0.0.1:0"}
	}
	env := append([]string{"KUBECONFIG=" + t.user.Kubeconfig}, t.scenario.env...)
	t.process, err = process.Start(ctx, t.cluster.Dir, binary, env, append([]string{"--leader-elect=false"}, args...)...)
	if err == nil {
		peak, g, ended := make(chan float64, 1), t.gauge(), t.process.Exited
		t.anonymous = peak
		go func() { peak <- g.peakAnonymous(ended) }()
	}
	return err
}

// stop records the process's peak memory, and ends the process.
func (t *trial) stop() error {
	if t.process == nil {
		return nil
	}
	peak, err := t.gauge().peakRSS()
	if err != nil {
		return t.explain(err)
	}
	t.figures[peakRSS] = max(t.figures[peakRSS], peak/(1<<20))
	err = t.process.Stop()
	t.figures[peakAnonymous] = max(t.figures[peakAnonymous], <-t.anonymous/(1<<20))
	return t.explain(err)
}

func (t *trial) gauge() gauge {
	return gauge(t.process.PID())
}

// settle waits for the work that follows the last injection, such as Events, so that it is counted too.
func (t *trial) settle(ctx context.Context) error {
	if t.process == nil {
		return quiet(ctx, t.server)
	}
	return quiet(ctx, t.server, t.gauge())
}

// requestsDuring runs do, and returns the requests that the contender sends until it is idle again.
func (t *trial) requestsDuring(ctx context.Context, do func() error) ([]cluster.Request, error) {
	before, err := t.cluster.Requests(t.user.Name)
	if err != nil {
		return nil, err
	}
	if err := do(); err != nil {
		return nil, err
	}
	if err := t.settle(ctx); err != nil {
		return nil, err
	}
	after, err := t.cluster.Requests(t.user.Name)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(after[len(before):], func(r cluster.Request) bool { return r.Object.Resource == "leases" }), nil
}

func (t *trial) explain(err error) error {
	if err == nil || t.process == nil {
		return err
	}
	log := t.process.Log()
	return errors.Wrapf(err, "after the log\n%s", log[max(0, len(log)-2000):])
}
