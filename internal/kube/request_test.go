package kube_test

import (
	"testing"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/kube"
)

func TestBackoffIsJitteredAndBounded(t *testing.T) {
	backoff, delays := kube.Backoff(), sets.New[time.Duration]()
	for range 1000 {
		delays.Insert(backoff.Step())
	}
	if longest := sets.List(delays)[delays.Len()-1]; delays.Len() < 500 || longest+kube.ReadTimeout >= 15*time.Second {
		t.Errorf("%d different delays, the longest %s", delays.Len(), longest)
	}
}

func TestDenial(t *testing.T) {
	forbidden := errors.WithStack(apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no")))
	var denial kube.Denial
	for second, c := range []struct {
		err   error
		doubt bool
	}{{forbidden, true}, {forbidden, true}, {forbidden, true}, {forbidden, false}, {errors.New("refused"), false}, {forbidden, true}} {
		if got := denial.InGracePeriod(c.err, time.Unix(int64(second), 0)); got != c.doubt {
			t.Errorf("second %d: doubt is %t", second, got)
		}
	}
}
