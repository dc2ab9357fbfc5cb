package status

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inspect"
)

func TestWaitingOutlastsFailuresAndShowsProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		states := []int{-1, inspect.ExitProblem, 0}
		next := func() (statusReport, error) {
			state := states[0]
			states = states[min(1, len(states)-1):]
			if state < 0 {
				return statusReport{}, errors.New("connection refused")
			}
			return newReport(inspect.Inspection{Targets: []inspect.TargetStatus{{Status: inspect.Status{ExitStatus: state}}, {}}}, false, false), nil
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()

		var progress strings.Builder
		result, err := waitUntilOK(ctx, &stubInspector{next: next}, &progress)
		want := "|Waiting for 0s: the cluster cannot be read|Waiting for 1s: 1 of 2 targets injected|Waiting for 2s: 2 of 2 targets injected|"
		if got := strings.ReplaceAll(progress.String(), "\r\x1b[K", "|"); err != nil || !result.OK || got != want {
			t.Errorf("got %v, %v and %q", result, err, got)
		}
	})
}

func TestWatchPrintsOnlyWhatChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		status := func(name string, state plan.State) inspect.TargetStatus {
			return inspect.TargetStatus{Status: inspect.Status{Kind: "k", Name: name, State: state}}
		}
		a := status("a", plan.StateInjected)
		answers := [][]inspect.TargetStatus{{a, status("b", plan.StateOutOfDate)}, nil, nil, {a, status("b", plan.StateInjected)}, {a}}
		next := func() (statusReport, error) {
			answer := answers[0]
			answers = answers[min(1, len(answers)-1):]
			if answer == nil {
				return statusReport{}, errors.New("connection refused")
			}
			return newReport(inspect.Inspection{Targets: answer}, false, false), nil
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()

		var printed strings.Builder
		err := watch(ctx, &stubInspector{next: next}, &output{noHeaders: true}, &printed, &printed)
		want := "k a <none> Injected 0 - k b <none> OutOfDate 0 - error: connection refused k b <none> Injected 0 - k b <none> Gone 0 -"
		if got := strings.Join(strings.Fields(printed.String()), " "); err != nil || got != want {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

// stubInspector gives prepared answers, and counts how often it was reset.
type stubInspector struct {
	next   func() (statusReport, error)
	resets int
}

func (s *stubInspector) run(context.Context) (statusReport, error) { return s.next() }
func (*stubInspector) changed() <-chan struct{}                    { return nil }
func (s *stubInspector) reset()                                    { s.resets++ }

func TestWaitingBelievesOnlyAFreshLook(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Each attempt passes once the previous attempt has failed, and fails after a reset.
		cluster, looks := &stubInspector{}, 0
		cluster.next = func() (statusReport, error) {
			looks++
			return statusReport{OK: looks%2 == 0}, nil
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute+time.Millisecond)
		defer cancel()
		if result, err := waitUntilOK(ctx, cluster, io.Discard); err != nil || result.OK || cluster.resets != 60 {
			t.Errorf("got %v and %v after %d resets", result.OK, err, cluster.resets)
		}
	})
}

func TestAWatchedProofPrintsNoRowsWhileAListFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		next := statusReport{Targets: []inspect.TargetStatus{{Status: inspect.Status{Kind: "k", Name: "a"}}}}
		cluster := &stubInspector{next: func() (now statusReport, _ error) {
			now, next = next, statusReport{searchEvidence: searchEvidence{Errors: []string{"listing k: forbidden"}}}
			return now, nil
		}}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var printed strings.Builder
		if err := watch(ctx, cluster, &output{format: "name"}, &printed, &printed); err != nil || printed.String() != "k/a\nerror: listing k: forbidden\n" {
			t.Errorf("got %q, %v", &printed, err)
		}
	})
}
