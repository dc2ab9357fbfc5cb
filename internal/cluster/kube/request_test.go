package kube_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"

	"github.com/cainjector/cainjector/internal/cluster/kube"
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
		grace bool
	}{{forbidden, true}, {forbidden, true}, {forbidden, true}, {forbidden, false}, {errors.New("refused"), false}, {forbidden, true}} {
		if got := denial.InGracePeriod(c.err, time.Unix(int64(second), 0)); got != c.grace {
			t.Errorf("second %d: InGracePeriod is %t", second, got)
		}
	}
}

func TestARequestLogsNeitherBodiesNorItsOwnCancellation(t *testing.T) {
	var lines []string
	root := funcr.New(func(_, line string) { lines = append(lines, line) }, funcr.Options{Verbosity: 10})
	logger := klog.FromContext(kube.WithoutBodyLogs(klog.NewContext(t.Context(), root)))
	logger.V(8).Info("a body")
	logger.Error(errors.WithStack(context.Canceled), "a cancelled read")
	logger.V(6).Info("a request")
	logger.Error(context.DeadlineExceeded, "a slow read")
	if len(lines) != 2 || !strings.Contains(lines[0], "a request") || !strings.Contains(lines[1], "a slow read") {
		t.Errorf("logged %q", lines)
	}
}

func TestARequestThatOutlastsItsCommandLogsNoError(t *testing.T) {
	root := funcr.New(func(_, line string) { t.Errorf("logged %s", line) }, funcr.Options{})
	command, stop := context.WithTimeout(klog.NewContext(t.Context(), root), 0)
	defer stop()
	request, cancel := kube.RequestContext(command, kube.ReadTimeout)
	defer cancel()
	klog.FromContext(request).Error(request.Err(), "a read that --timeout cut short")
}
