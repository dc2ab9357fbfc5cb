package injector

import (
	"syscall"
	"testing"
	"time"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/cluster/watch"
)

func TestAKindThatFailedBeforeTheAPIServerCameUpIsWaitedFor(t *testing.T) {
	var s startup
	refused := syscall.ECONNREFUSED
	for _, step := range []struct {
		name   string
		at     time.Duration
		errs   []error
		synced bool
	}{
		{"one is not listed yet", 0, []error{refused, watch.ErrNotSynced}, false},
		{"the API server is away", time.Hour, []error{refused, refused}, false},
		{"one has been retried", 2 * time.Hour, []error{nil, refused}, false},
		{"the other is not served", 2 * time.Hour, []error{nil, kube.ErrNotServed}, true},
		{"both have been retried", 2 * time.Hour, []error{nil, nil}, true},
		{"one goes on failing", 2*time.Hour + retryGrace, []error{nil, refused}, true},
	} {
		if err := s.synced(step.errs, time.Unix(0, 0).Add(step.at)); (err == nil) != step.synced {
			t.Errorf("%s: got %v, want synced to be %t", step.name, err, step.synced)
		}
	}
}
