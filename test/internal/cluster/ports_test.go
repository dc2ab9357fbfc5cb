package cluster

import (
	"net"
	"os/exec"
	"sync"
	"testing"
)

func TestFreeAddressIsFreeWhileProcessesStart(t *testing.T) {
	var starters sync.WaitGroup
	t.Cleanup(starters.Wait)
	for range 4 {
		starters.Go(func() {
			for t.Context().Err() == nil {
				_ = exec.CommandContext(t.Context(), "true").Run() // It is killed when the test ends.
			}
		})
	}
	for range 2000 {
		address, err := FreeAddress(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address.Host)
		if err != nil {
			t.Fatal(err)
		}
		if err := listener.Close(); err != nil {
			t.Fatal(err)
		}
	}
}
