package main

import (
	"context"
	"regexp"
	"strconv"
	"time"

	"github.com/pkg/errors"
	"k8s.io/client-go/discovery"
)

// restPeriod is how long the API server's CPU is observed with nothing to do.
const restPeriod = 10 * time.Second

var liveBytes = regexp.MustCompile(`(?m)^# (?:HeapAlloc|Stack) = (\d+)`)

// weighWatches compares the API server at rest with cainjector's watches open and without them.
func (t *trial) weighWatches(ctx context.Context) error {
	if err := t.stop(); err != nil {
		return err
	}
	memoryWithout, loadWithout, err := t.serverAtRest(ctx)
	if err != nil {
		return err
	}
	if err := t.launch(ctx); err != nil {
		return err
	}
	memoryWith, loadWith, err := t.serverAtRest(ctx)
	if err != nil {
		return err
	}
	watches, err := t.process.Metric(ctx, "cainjector_source_watches")
	t.figures[watchCount] = watches
	t.figures[watchMemory] = (memoryWith - memoryWithout) / (1 << 20)
	t.figures[watchLoad] = (loadWith - loadWithout) * 1000
	return err
}

// serverAtRest returns the API server's bytes of live heap and stack, and the cores that it keeps busy.
func (t *trial) serverAtRest(ctx context.Context) (memory, load float64, err error) {
	if err := quiet(ctx, t.server); err != nil {
		return 0, 0, err
	}
	used, err := t.server.cpuDuring(func() error { time.Sleep(restPeriod); return nil })
	if err != nil {
		return 0, 0, err
	}
	admin, err := discovery.NewDiscoveryClientForConfig(t.cluster.Admin.Config)
	if err != nil {
		return 0, 0, errors.WithStack(err)
	}
	var profile []byte
	for range 2 { // It takes two collections to empty a sync.Pool.
		profile, err = admin.RESTClient().Get().AbsPath("/debug/pprof/heap").Param("gc", "1").Param("debug", "1").DoRaw(ctx)
		if err != nil {
			return 0, 0, errors.Wrap(err, "profiling the API server")
		}
	}
	for _, match := range liveBytes.FindAllSubmatch(profile, -1) {
		size, _ := strconv.ParseFloat(string(match[1]), 64) // The pattern admits only digits.
		memory += size
	}
	if memory == 0 {
		return 0, 0, errors.New("the API server's heap profile has no statistics")
	}
	return memory, used / restPeriod.Seconds(), nil
}
