package watch

import (
	"net/http"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cainjector/cainjector/internal/finding"
)

var roomy = Limits{Total: 5000, PerTenant: 100}

func TestReadersShareAWatchThatEndsWithTheLast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, server := newPool(t, roomy)
		var woken atomic.Int32
		first, second := pool.NewReader("", func() {}), pool.NewReader("", func() { woken.Add(1) })
		expect(t, "the first read", read(first, "a")+read(second, "a"), "00")
		server.change("a", false)
		expect(t, "after a change", read(first, "a")+read(second, "a"), "11")
		expect(t, "wake-ups", woken.Load(), 1)
		expect(t, "watches opened", len(server.watches["a"]), 1)

		read(first, "b")
		server.change("b", false)
		expect(t, "wake-ups after a change that only the other reads", woken.Load(), 1)

		first.Close()
		second.Sweep()
		expect(t, "watches while one reader is left", pool.Len(), 1)
		second.Sweep()
		expect(t, "watches once it has stopped reading", pool.Len(), 0)
		expect(t, "later requests", len(server.during(time.Hour)), 0)
	})
}

func TestAWatchIsRenewedWithoutAList(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, server := newPool(t, roomy)
		read(pool.NewReader("", func() {}), "a")
		if got := server.during(time.Hour); got["list"] != 0 || got["watch"] < 6 || got["watch"] > 12 {
			t.Errorf("an hour took %v", got)
		}
	})
}

func TestAChangeDuringAnOutageIsSeenAfterIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, server := newPool(t, roomy)
		reader := pool.NewReader("", func() {})
		read(reader, "a")
		server.failWith(answer(http.StatusInternalServerError), "a")
		server.change("a", true)
		advance(time.Hour)
		server.failWith(nil)
		advance(4 * time.Second)
		expect(t, "the version", read(reader, "a"), "1")
	})
}

func TestManyFailingWatchesRetrySlowlyAndRecoverTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, server := newPool(t, roomy)
		server.failWith(answer(http.StatusInternalServerError))
		reader := pool.NewReader("", func() {})
		for i := range 500 {
			read(reader, strconv.Itoa(i))
		}
		advance(2 * time.Minute)
		if got := server.during(time.Minute)["list"]; got > 750 {
			t.Errorf("a minute took %d requests", got)
		}
		server.failWith(nil)
		expect(t, "watches opened within 10 s", server.during(10 * time.Second)["watch"], 500)
	})
}

func TestForbiddenIsBelievedOnlyIfItLasts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, server := newPool(t, roomy)
		server.failWith(answer(http.StatusForbidden))
		reader := pool.NewReader("", func() {})
		read(reader, "a")
		advance(2 * time.Second)
		expect(t, "at first", read(reader, "a"), "error")
		advance(5 * time.Second)
		expect(t, "later", read(reader, "a"), string(finding.SourceForbidden))
	})
}

func TestLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, _ := newPool(t, Limits{Total: 2, PerTenant: 1})
		refused := string(finding.WatchLimitReached)
		tenant, other := pool.NewReader("a", func() {}), pool.NewReader("b", func() {})
		expect(t, "within a tenant's limit", read(tenant, "1"), "0")
		expect(t, "beyond it", read(tenant, "2"), refused)
		expect(t, "another tenant", read(other, "3"), "0")
		expect(t, "beyond the total", read(pool.NewReader("c", func() {}), "4"), refused)
		expect(t, "a cluster-scoped target", read(pool.NewReader("", func() {}), "5"), "0")
		expect(t, "watches", pool.Len(), 2)
	})
}
