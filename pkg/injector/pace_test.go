package injector

import (
	"slices"
	"testing"
	"time"

	"github.com/cainjector/cainjector/pkg/sources"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// every returns the times, from the epoch on, at which attempt succeeds when it is tried at each step.
func every(step, total time.Duration, attempt func(now time.Time) bool) []time.Duration {
	var times []time.Duration
	for elapsed := time.Duration(0); elapsed < total; elapsed += step {
		if attempt(epoch.Add(elapsed)) {
			times = append(times, elapsed)
		}
	}
	return times
}

func (f *fight) attempt(now time.Time) bool {
	f.age(now)
	if !f.hold(nil, now).IsZero() {
		return false
	}
	f.repaired(now)
	return true
}

func TestFightSlowsDown(t *testing.T) {
	var f fight
	repairs := every(10*time.Millisecond, time.Hour, f.attempt)
	early, _ := slices.BinarySearch(repairs, 10*time.Second)
	if repairs[3] > 30*time.Millisecond || early > 14 || len(repairs) < 60 || f.warning() == nil {
		t.Fatalf("repairs at %v", repairs)
	}
	for i := early; i+2 < len(repairs); i++ {
		if repairs[i+2]-repairs[i] <= time.Minute {
			t.Fatalf("three repairs in a minute: %v", repairs[i:i+3])
		}
	}
}

func TestUpgradesNeverAddUpToAFight(t *testing.T) {
	var f fight
	upgrades := every(2*time.Minute, time.Hour, func(now time.Time) bool {
		for range 3 { // An upgrade may wipe a field more than once.
			if !f.attempt(now) {
				return false
			}
		}
		return true
	})
	if len(upgrades) != 30 || f.warning() != nil {
		t.Errorf("%d of 30 upgrades were repaired at once; the warning is %v", len(upgrades), f.warning())
	}
}

func TestReleasesBesideCertManager(t *testing.T) {
	var o ownership
	releases := every(time.Second, 25*time.Minute, func(now time.Time) bool {
		o.observe(managers{applied: []int{0}}, now)
		if !o.hold(now).IsZero() {
			return false
		}
		o.released, o.cleared = now, true
		return true
	})
	if want := []time.Duration{0, 10 * time.Minute, 20 * time.Minute}; !slices.Equal(releases, want) || o.warning() == nil {
		t.Errorf("releases at %v, want %v; the warning is %v", releases, want, o.warning())
	}
	if o.observe(managers{}, epoch.Add(30*time.Minute)); o.warning() != nil {
		t.Error("the warning outlasts its cause")
	}
}

func TestWarningsRepeatEveryHalfHour(t *testing.T) {
	var m memory
	announced := every(time.Minute, 100*time.Minute, func(now time.Time) bool {
		var standing []*sources.Refusal
		if now.Sub(epoch) != 70*time.Minute {
			standing = append(standing, sources.Refuse(sources.ReasonNotFound, "gone"))
		}
		fresh, _ := m.due(standing, true, now)
		return len(fresh) > 0
	})
	if want := []time.Duration{0, 30 * time.Minute, 60 * time.Minute, 71 * time.Minute}; !slices.Equal(announced, want) {
		t.Errorf("announced at %v, want %v", announced, want)
	}
}
