package cluster

import (
	"net"
	"net/url"
	"strconv"
	"strings"
	"testing"
)

func TestPortsAreNotTheKernels(t *testing.T) {
	c, err := Start(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Stop() //nolint:errcheck // Every end-to-end test checks it.

	server, err := url.Parse(c.Admin.Config.Host)
	if err != nil {
		t.Fatal(err)
	}
	for _, address := range []*url.URL{server, c.env.ControlPlane.Etcd.URL} {
		if port, err := strconv.Atoi(address.Port()); err != nil || port >= 32768 {
			t.Errorf("the kernel can give the port of %s to another program (%v)", address, err)
		}
	}
}

func TestFailedStartNamesItsCause(t *testing.T) {
	taken, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	_, port, _ := strings.Cut(taken.Addr().String(), ":")

	_, err = Start(t.Context(), map[string]string{"secure-port": port})
	if err == nil || !strings.Contains(err.Error(), "address already in use") {
		t.Errorf("a port in use gave: %v", err)
	}
}
