package injector

import (
	"sync/atomic"
	"time"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/internal/cluster/targetclient"
	"github.com/cainjector/cainjector/internal/cluster/watch"
)

// retryGrace is how long startup waits after the API server first answers. It is longer than the backoff of a kind that
// failed just before then.
const retryGrace = 10 * time.Second

// startup tells a kind that is really failing from a kind that has not been retried since the API server first answered.
type startup struct {
	answered atomic.Pointer[time.Time]
}

// synced takes the error of each kind's cache, and returns nil if each kind is up to date or really failing.
func (s *startup) synced(errs []error, now time.Time) error {
	var unanswered error
	answered := false
	for _, err := range errs {
		switch {
		case errors.Is(err, watch.ErrNotSynced):
			return err
		case err == nil || targetclient.IsUnusable(err):
			answered = true
		default:
			unanswered = err
		}
	}
	if !answered {
		return unanswered // No kind has had an answer, so the API server itself is unreachable.
	}
	s.answered.CompareAndSwap(nil, &now)
	if now.Sub(*s.answered.Load()) < retryGrace {
		return unanswered
	}
	return nil
}
