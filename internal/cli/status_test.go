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
