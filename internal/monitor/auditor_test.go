package monitor

import (
	"testing"
	"time"
)

func TestAnUnusableBundleIsReadAgainLessAndLessOften(t *testing.T) {
	const interval = 5 * time.Minute
	start := time.Now()
	audit := bundleAudit{unusableSince: start, checked: start}
	var reads []time.Duration
	for elapsed := retryPause; elapsed < time.Hour; elapsed += retryPause {
		now := start.Add(elapsed)
		if elapsed%interval == 0 {
			audit.checked = now
		} else if audit.isDue(now) {
			audit.checked, reads = now, append(reads, elapsed)
		}
	}
	expectTimes(t, "the reads between rounds", reads, seconds(60, 120, 240))
	if (bundleAudit{checked: start}).isDue(start.Add(time.Hour)) {
		t.Error("a bundle that is in order is read between rounds")
	}
}
