package daemon

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// TestGOGCFollowsTheHeap asks the runtime itself what it has been set to.
func TestGOGCFollowsTheHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- tuneGC(ctx) }()
	defer func() { stop(); <-stopped }()

	await := func(when string, wanted func(percent uint64) bool) {
		t.Helper()
		gogc := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		if wait.PollUntilContextTimeout(ctx, time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
			runtime.GC()
			metrics.Read(gogc)
			return wanted(gogc[0].Value.Uint64()), nil
		}) != nil {
			t.Fatalf("%s, GOGC is %d", when, gogc[0].Value.Uint64())
		}
	}
	heap := make([]byte, 64<<20)
	await("with a large heap", func(percent uint64) bool { return percent == 25 })
	runtime.KeepAlive(heap)
	await("once that has been freed", func(percent uint64) bool { return percent > 25 && percent <= 100 })
}

func TestTheProcessorsAreLimitedUnlessTheEnvironmentSetsThem(t *testing.T) {
	defer runtime.SetDefaultGOMAXPROCS()
	for variable, want := range map[string]int{"": maxProcs, "8": 8} {
		t.Setenv("GOMAXPROCS", variable)
		runtime.GOMAXPROCS(8)
		limitProcs()
		if runtime.GOMAXPROCS(0) != want {
			t.Errorf("with GOMAXPROCS=%s there are %d, want %d", variable, runtime.GOMAXPROCS(0), want)
		}
	}
}
