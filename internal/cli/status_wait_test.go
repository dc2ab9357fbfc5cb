package cli

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/pkg/injector"
)

func TestWaitingOutlastsFailuresAndShowsProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		states := []injector.State{"", injector.StateOutOfDate, injector.StateInjected}
		inspect := func(context.Context) (report, error) {
			state := states[0]
			if states = states[1:]; state == "" {
				return report{}, errors.New("connection refused")
			}
			return newReport([]injector.Status{{State: state}, {State: injector.StateNothingToInject}}, false), nil
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()

		var progress strings.Builder
		result, err := waiting(inspect, &progress)(ctx)
		want := "|Waiting for 0s: the cluster cannot be read|Waiting for 1s: 1 of 2 targets injected|Waiting for 2s: 2 of 2 targets injected|"
		if got := strings.ReplaceAll(progress.String(), "\r\x1b[K", "|"); err != nil || !result.OK || got != want {
			t.Errorf("got %v, %v and %q", result, err, got)
		}
	})
}

func TestWatchPrintsOnlyWhatChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		status := func(name string, state injector.State) injector.Status {
			return injector.Status{Kind: "k", Name: name, State: state}
		}
		a := status("a", injector.StateInjected)
		answers := [][]injector.Status{{a, status("b", injector.StateOutOfDate)}, nil, nil, {a, status("b", injector.StateInjected)}, {a}}
		inspect := func(context.Context) (report, error) {
			answer := answers[0]
			if answers = answers[min(1, len(answers)-1):]; answer == nil {
				return report{}, errors.New("connection refused")
			}
			return newReport(answer, false), nil
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()

		var printed strings.Builder
		err := watch(ctx, inspect, output{noHeaders: true}, &printed, &printed)
		want := "k a <none> Injected 0 - k b <none> OutOfDate 0 - error: connection refused k b <none> Injected 0 - k b <none> Gone 0 -"
		if got := strings.Join(strings.Fields(printed.String()), " "); err != nil || got != want {
			t.Errorf("got %q, %v", got, err)
		}
	})
}
