package daemon

import "testing"

func TestGCPercent(t *testing.T) {
	for liveBytes, want := range map[uint64]int{0: 100, 3 << 20: 100, 10 << 20: 30, 12 << 20: 25, 1 << 30: 25} {
		if got := gcPercent(liveBytes); got != want {
			t.Errorf("gcPercent(%d) = %d, want %d", liveBytes, got, want)
		}
	}
}
