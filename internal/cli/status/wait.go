package status

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	"k8s.io/utils/clock"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inspect"
)

const (
	// waitPeriod is the longest pause between two runs of --wait or --watch. They poll at this rate whatever they cannot
	// watch.
	waitPeriod = time.Second
	// gatherPeriod is the pause after a change, so that a burst of changes causes only one run.
	gatherPeriod = 200 * time.Millisecond
)

// pause waits until the next run is due. It returns false if ctx ends first.
func pause(ctx context.Context, cluster inspector) bool {
	select {
	case <-ctx.Done():
	case <-time.After(waitPeriod):
	case <-cluster.changed():
		time.Sleep(gatherPeriod)
	}
	return ctx.Err() == nil
}

// waitUntilOK runs the query until all is in order or ctx ends, and returns the last result.
func waitUntilOK(ctx context.Context, cluster inspector, progress io.Writer) (last statusReport, lastErr error) {
	defer fmt.Fprint(progress, clearLine)
	for started, first := time.Now(), true; ; first = false {
		result, err := cluster.run(ctx)
		if err == nil && result.OK && !first { // The result may rest on a stalled watch or an old handshake.
			cluster.reset()
			result, err = cluster.run(ctx)
		}
		if deadline, _ := ctx.Deadline(); err != nil && !first && (ctx.Err() != nil || time.Now().After(deadline)) {
			return last, lastErr // Time ran out during this run, so the previous result stands.
		}
		last, lastErr = result, err
		state := result.progress()
		if err != nil {
			state = "the cluster cannot be read"
		}
		fmt.Fprintf(progress, "%sWaiting for %s: %s", clearLine, time.Since(started).Round(time.Second), state)
		if err == nil && (result.OK || result.permanentFailure) || errors.As(err, new(permanentError)) || !pause(ctx, cluster) {
			return last, lastErr
		}
	}
}

const clearLine = "\r\x1b[K"

// showProgress says how far a run has come, until ctx ends.
func showProgress(ctx context.Context, w io.Writer, progress *probe.Progress) {
	defer fmt.Fprint(w, clearLine)
	for kube.Sleep(ctx, clock.RealClock{}, gatherPeriod) {
		if found := progress.Found.Load(); found == 0 {
			fmt.Fprint(w, clearLine+"Reading the cluster")
		} else {
			fmt.Fprintf(w, "%sChecked %d of %d servers", clearLine, progress.Examined.Load(), found)
		}
	}
}

func terminalOnly(w io.Writer) io.Writer {
	if command.IsTerminal(w) {
		return w
	}
	return io.Discard
}

// watch prints a report, and then the targets that change, until ctx ends. A later failure is printed once, and retried.
func watch(ctx context.Context, cluster inspector, out *output, stdout, stderr io.Writer) error {
	var last map[string]inspect.TargetStatus
	for failing := false; ; {
		result, err := cluster.run(ctx)
		if err == nil && len(result.Errors) > 0 { // A target that could not be listed must not be shown as gone.
			err = errors.New(strings.Join(result.Errors, "; "))
		}
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // An interrupt is how a watch ends.
		case last == nil && (err != nil || len(result.notFound) > 0):
			return cmp.Or(err, result.incomplete())
		case err != nil && !failing:
			command.PrintLine(stderr, "error: "+err.Error())
		case err == nil:
			changed, current := changes(last, result.Targets)
			if last != nil && out.isTable() {
				result.Targets, out.rowsOnly = changed, true
			}
			if last == nil || len(changed) > 0 {
				if err := out.print(stdout, result); err != nil {
					return errors.Wrap(err, "printing")
				}
			}
			last = current
		}
		failing = err != nil
		if !pause(ctx, cluster) {
			return nil
		}
	}
}

// stateGone is the state in the last row of a target that was deleted, or no longer matches.
const stateGone plan.State = "Gone"

// changes returns the targets whose row differs from the previous run's, and all the current targets by name.
func changes(
	last map[string]inspect.TargetStatus, statuses []inspect.TargetStatus,
) (changed []inspect.TargetStatus, current map[string]inspect.TargetStatus) {
	current = map[string]inspect.TargetStatus{}
	for _, s := range statuses {
		current[s.Path()] = s
		if rowOf(s) != rowOf(last[s.Path()]) {
			changed = append(changed, s)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(last)) {
		if _, remains := current[name]; !remains {
			gone := inspect.Status{Kind: last[name].Kind, Namespace: last[name].Namespace, Name: last[name].Name, State: stateGone}
			changed = append(changed, inspect.TargetStatus{Status: gone})
		}
	}
	return changed, current
}

// rowOf returns the text whose change counts as a change of the target: its cells and its reason, without the times that
// count down.
func rowOf(s inspect.TargetStatus) string {
	cells := []string{string(s.Class), reasonCell(s, time.Time{}), serversCell(s, time.Time{})}
	for _, c := range slices.Concat(baseColumns, wideColumns) {
		cells = append(cells, c.cell(s, time.Time{}))
	}
	return strings.Join(cells, "\t")
}
