package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/cainjector/cainjector/internal/reason"
	"github.com/cainjector/cainjector/pkg/injector"
)

// waitPeriod is the pause between two checks of --wait or --watch.
const waitPeriod = time.Second

type inspector func(context.Context) (report, error)

// permanent marks an error that waiting will not cure.
type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// waiting repeats inspect until all is well or the context ends, and then gives the last answer.
func waiting(inspect inspector, progress io.Writer) inspector {
	const clearLine = "\r\x1b[K"
	return func(ctx context.Context) (last report, lastErr error) {
		defer fmt.Fprint(progress, clearLine)
		started, answered := time.Now(), false
		// The last answer says more than the poll's own error, which is only that time ran out.
		_ = wait.PollUntilContextCancel(ctx, waitPeriod, true, func(ctx context.Context) (bool, error) {
			result, err := inspect(ctx)
			if deadline, _ := ctx.Deadline(); err != nil && answered && (ctx.Err() != nil || time.Now().After(deadline)) {
				return true, nil //nolint:nilerr // Time ran out during this check, so the one before stands.
			}
			last, lastErr, answered = result, err, true
			state := result.progress()
			if err != nil {
				state = "the cluster cannot be read"
			}
			fmt.Fprintf(progress, "%sWaiting for %s: %s", clearLine, time.Since(started).Round(time.Second), state)
			return err == nil && result.OK || errors.As(err, new(permanent)), nil
		})
		return last, lastErr
	}
}

func terminalOnly(w io.Writer) io.Writer {
	if file, ok := w.(*os.File); ok && isTerminal(file) {
		return w
	}
	return io.Discard
}

// watch prints a report, and then the targets that change, until ctx ends. A later failure is printed once, and retried.
func watch(ctx context.Context, inspect inspector, out output, stdout, stderr io.Writer) error {
	var last map[string]injector.Status
	for failing := false; ; {
		result, err := inspect(ctx)
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // An interrupt is how a watch ends.
		case err != nil && last == nil:
			return err
		case err != nil && !failing:
			printLine(stderr, "error: "+err.Error())
		case err == nil:
			changed, current := changes(last, result.Targets)
			if last != nil && out.isTable() {
				result.Targets, out.noHeaders = changed, true
			}
			if last == nil || len(changed) > 0 {
				if err := out.print(stdout, result, time.Now()); err != nil {
					return errors.Wrap(err, "printing")
				}
			}
			last = current
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(waitPeriod):
		}
	}
}

// stateGone is the state in the last row of a target that was deleted, or no longer matches.
const stateGone injector.State = "Gone"

// changes returns the statuses that differ from the last ones, and all by name.
func changes(last map[string]injector.Status, statuses []injector.Status) (changed []injector.Status, current map[string]injector.Status) {
	current = map[string]injector.Status{}
	for _, s := range statuses {
		if current[nameOf(s)] = s; rowOf(s) != rowOf(last[nameOf(s)]) {
			changed = append(changed, s)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(last)) {
		if _, remains := current[name]; !remains {
			changed = append(changed,
				injector.Status{Kind: last[name].Kind, Namespace: last[name].Namespace, Name: last[name].Name, State: stateGone})
		}
	}
	return changed, current
}

// rowOf returns what counts as a change of a target: its cells, apart from the times that are left, and its reason.
func rowOf(s injector.Status) string {
	cells := []string{string(cmp.Or(s.Problem, &reason.Finding{}).Reason), serversCell(s, time.Time{})}
	for _, c := range slices.Concat(baseColumns, wideColumns) {
		cells = append(cells, c.cell(s, time.Time{}))
	}
	return strings.Join(cells, "\t")
}
