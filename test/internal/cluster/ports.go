package cluster

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/url"
	"sync/atomic"

	"github.com/pkg/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// A control plane's ports lie below the kernel's ephemeral range, which begins at 32768. A port is unbound until its server
// starts, and again during a restart. In that time the kernel could give an ephemeral port, such as envtest would pick, to
// another listener or connection.
const firstPort, portCount = 20000, 10000

var (
	// portOffset keeps runs on one machine apart.
	portOffset = rand.Int64N(portCount)
	portsTried atomic.Int64
)

// FreeAddress returns a loopback address that nothing listens on. Each call returns a different address. It tests the port
// by dialling, not by listening, because a process forked meanwhile would inherit the listener and hold the port until its
// exec.
func FreeAddress(ctx context.Context) (*url.URL, error) {
	for range 100 {
		host := fmt.Sprint("127.0.0.1:", firstPort+(portOffset+portsTried.Add(1))%portCount)
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", host)
		if utilnet.IsConnectionRefused(err) {
			return &url.URL{Scheme: "http", Host: host}, nil
		}
		if err == nil {
			err = conn.Close()
		}
		if err != nil {
			return nil, errors.Wrap(err, "finding a free port")
		}
	}
	return nil, errors.New("found no free port among 100")
}
