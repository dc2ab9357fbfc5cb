package daemon

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// headroom is the garbage that may pile up between two collections.
	headroom = 3 << 20
	// The bounds of GOGC. The maximum is Go's default. Below the minimum, collecting a large heap would take most of the CPU
	// in a burst of work.
	minGCPercent, maxGCPercent = 25, 100
)

// maxProcs is enough for a daemon that mostly waits for the API server. Go gives each processor its own memory and
// its own worker for collections, which on a large node would be a good part of the daemon's cost.
const maxProcs = 2

// limitProcs lowers GOMAXPROCS, unless the environment sets it.
func limitProcs() {
	if os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) > maxProcs {
		runtime.GOMAXPROCS(maxProcs)
	}
}

// tuneGC lowers GOGC as the heap grows, unless the environment sets GOGC.
//
// By default Go lets a heap double before it collects. Nearly all of the daemon's heap is long-lived, and the daemon
// allocates only in short bursts. So a little more CPU in those bursts saves nearly half the memory.
func tuneGC(ctx context.Context) error {
	if os.Getenv("GOGC") != "" {
		return nil
	}
	collected := make(chan struct{}, 1)
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for {
		runtime.AddCleanup(new(*byte), func(done chan<- struct{}) { done <- struct{}{} }, collected)
		select {
		case <-ctx.Done():
			return nil
		case <-collected:
			metrics.Read(live)
			debug.SetGCPercent(gcPercent(live[0].Value.Uint64()))
		}
	}
}

func gcPercent(liveBytes uint64) int {
	return int(min(max(100*headroom/max(liveBytes, 1), minGCPercent), maxGCPercent))
}
