package intern

import (
	"context"
	"runtime"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

func TestAValueIsSharedUntilItsLastUserLetsGo(t *testing.T) {
	var table Table[int]
	computed := 0
	of := func(end string) *int {
		return Of(&table, strings.Repeat("x", 2*minSize)+end, func() int { computed++; return computed })
	}
	first := of("a")
	runtime.GC()
	if again, other := of("a"), of("b"); again != first || *other != 2 {
		t.Errorf("the values are %d, %d and %d", *first, *again, *other)
	}

	if err := wait.PollUntilContextTimeout(t.Context(), time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		runtime.GC()
		table.mu.Lock()
		defer table.mu.Unlock()
		return len(table.entries) == 0, nil
	}); err != nil {
		t.Errorf("the entries stay: %v", err)
	}
}
