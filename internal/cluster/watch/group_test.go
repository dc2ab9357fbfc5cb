package watch

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheModeDoesNotFlapAtTheThreshold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const threshold = 10
		pool, server := newPool(t, Limits{Total: 100, ByName: threshold})
		reader := pool.NewReader("", func() {})
		hold := func(count int) {
			for i := range count {
				expect(t, "the version", read(reader, strconv.Itoa(i)), "0")
			}
			reader.Sweep()
			advance(time.Second)
		}
		opened := func(when string, byName, ofMetadata int) {
			t.Helper()
			expect(t, "watches of the first Secret opened "+when, len(server.watches["0"]), byName)
			expect(t, "watches of metadata opened "+when, len(server.watches[""]), ofMetadata)
		}

		read(reader, "0")
		advance(2 * debouncePause)
		hold(threshold)
		opened("at the threshold", 1, 0)
		for range 5 {
			hold(threshold + 1)
			hold(threshold / 2)
		}
		opened("while the number crosses it", 1, 1)
		for range 5 {
			hold(threshold/2 - 1)
			hold(threshold)
		}
		opened("while the number crosses half of it", 2, 1)
	})
}

func TestAStartWithManyObjectsOpensNoWatchByName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const threshold = 10
		pool, server := newPool(t, Limits{Total: 100, ByName: threshold})
		reader := pool.NewReader("", func() {})
		for i := range threshold + 1 {
			read(reader, strconv.Itoa(i))
			advance(debouncePause / 2)
		}
		expect(t, "the version", read(reader, "0"), "0")
		expect(t, "watches of the first Secret opened", len(server.watches["0"]), 0)
	})
}
