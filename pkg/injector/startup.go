package injector

import (
	"sync/atomic"
	"time"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/internal/cluster/targetclient"
	"github.com/cainjector/cainjector/internal/cluster/watch"
)

// retryGrace outlasts the backoff of a kind that last failed just before the API server came up.
const retryGrace = 10 * time.Second

// startup tells a kind that is failing from one that has not been tried since the API server first answered.
type startup struct {
	answered atomic.Pointer[time.Time]
}

// synced takes the error of each kind's cache, and returns nil if each is up to date or really failing.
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
		return unanswered // It is not one kind that is failing, but the API server.
	}
	s.answered.CompareAndSwap(nil, &now)
	if now.Sub(*s.answered.Load()) < retryGrace {
		return unanswered
	}
	return nil
}
