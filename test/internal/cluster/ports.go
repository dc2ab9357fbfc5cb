package cluster

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/url"
	"sync/atomic"

	"github.com/pkg/errors"
)

// A control plane's ports lie below those that the kernel hands out, which begin at 32768.
// A port is unbound until its server starts, and again during a restart. One of the kernel's,
// such as envtest would pick, can go meanwhile to any listener on port 0 or to any connection.
const firstPort, portCount = 20000, 10000

var (
	// portOffset keeps runs on one machine apart.
	portOffset = rand.Int64N(portCount)
	portsTried atomic.Int64
)

// FreeAddress returns a loopback address that nothing listens on, and another at each call.
func FreeAddress(ctx context.Context) (*url.URL, error) {
	var err error
	for range 100 {
		host := fmt.Sprint("127.0.0.1:", firstPort+(portOffset+portsTried.Add(1))%portCount)
		var listener net.Listener
		if listener, err = new(net.ListenConfig).Listen(ctx, "tcp", host); err == nil {
			return &url.URL{Scheme: "http", Host: host}, errors.WithStack(listener.Close())
		}
	}
	return nil, errors.Wrap(err, "finding a free port")
}
