package watch

import (
	"net/http"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/finding"
)

// failing starts watches on the Secrets named 0 to count-1, and waits until their failures are reported.
func failing(reader *Reader, count int) {
	for i := range count {
		read(reader, strconv.Itoa(i))
	}
	advance(20 * time.Minute)
}

func TestASourceThatFailsAfterItsFirstReadSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, server := newPool(t, roomy)
		reader := pool.NewReader("", func() {})
		read(reader, "a")
		server.failWith(answer(http.StatusInternalServerError), "a")
		advance(time.Second)
		expect(t, "the result", read(reader, "a"), "error")
	})
}

func TestForbiddenSourcesShareABudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, server := newPool(t, roomy)
		server.failWith(answer(http.StatusForbidden))
		reader := pool.NewReader("", func() {})
		read(reader, "first")
		advance(kube.ForbiddenGrace)
		expect(t, "the result", read(reader, "first"), string(finding.SourceForbidden))
		for i := range 99 {
			read(reader, strconv.Itoa(i))
		}
		for range 30 {
			if got := server.during(10 * time.Second)["list"]; got > 50 {
				t.Fatalf("%d requests in 10 s", got)
			}
		}
		server.failWith(nil)
		expect(t, "watches opened within 5 s of the grant", server.during(5 * time.Second)["watch"], 100)
	})
}

func TestRetryAfterIsHonoured(t *testing.T) {
	for _, verb := range []string{"list", "watch"} {
		synctest.Test(t, func(t *testing.T) {
			pool, server := newPool(t, roomy)
			server.failWith(func(v, _ string) int { return map[string]int{verb: http.StatusTooManyRequests}[v] })
			read(pool.NewReader("", func() {}), "a")
			expect(t, verb+": requests within 29 s", len(server.during(29*time.Second)), 0)
			expect(t, verb+": requests soon after", server.during(5 * time.Second)[verb], 1)
		})
	}
}

func TestLastingFailuresDoNotDelayARecovery(t *testing.T) {
	for _, code := range []int{http.StatusInternalServerError, http.StatusForbidden} {
		synctest.Test(t, func(t *testing.T) {
			pool, server := newPool(t, roomy)
			numbered := func(_, name string) int { return map[bool]int{true: code}[name != "a"] }
			server.failWith(numbered)
			reader := pool.NewReader("", func() {})
			read(reader, "a")
			failing(reader, 300)

			server.failWith(answer(code), "a")
			advance(5 * time.Second)
			server.failWith(numbered)
			advance(4 * time.Second)
			expect(t, "the source that failed briefly", read(reader, "a"), "0")
		})
	}
}

func TestOnlyNewsConfirmsASource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, server := newPool(t, roomy)
		reader := pool.NewReader("", func() {})
		confirmed := func() bool { return reader.Confirmed(secret("a"), time.Now()) }
		readLive := func() {
			if _, err := reader.Live().Get(t.Context(), secret("a")); err != nil {
				t.Fatal(err)
			}
		}
		read(reader, "a")
		expect(t, "after the list", confirmed(), true)
		advance(time.Minute)
		expect(t, "after a quiet minute", confirmed(), false)
		server.change("a", false)
		expect(t, "after an event", confirmed(), true)

		server.change("a", true)
		readLive()
		expect(t, "after a live read that differs", confirmed(), false)
		server.change("a", false)
		expect(t, "after an event from a watch that has lagged", confirmed(), false)
		readLive()
		expect(t, "after a live read that agrees", confirmed(), true)

		server.change("a", true)
		pool.Refresh()
		expect(t, "as a refresh begins", confirmed(), false)
		advance(time.Second)
		expect(t, "the version after it", read(reader, "a"), "4")
	})
}
