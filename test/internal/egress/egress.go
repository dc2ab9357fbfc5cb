// Package egress is the network behind an API server. The API server sends each connection to a Service, a Pod, a kubelet
// or a webhook's URL to the proxy, which routes, refuses or drops it. So nothing is dialled but loopback.
package egress

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"

	"github.com/pkg/errors"
)

const configuration = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- {name: cluster, connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %[1]q}}}}
- {name: controlplane, connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %[1]q}}}}
`

// A Route returns one of these errors to refuse or drop a connection. The proxy passes the text of any other error to the
// API server.
var (
	ErrDropped = errors.New("the packets are dropped")
	ErrClosed  = errors.New("the connection is accepted and closed")
	ErrRefused = errors.New("connection refused")
)

// Route returns the loopback address that serves a port.
type Route func(port int) (string, error)

// Proxy is an HTTP CONNECT proxy on a Unix socket.
type Proxy struct {
	// Socket is the socket's path, which the API server's errors quote. ConfigFile is for --egress-selector-config-file.
	Socket, ConfigFile string

	server http.Server

	mu     sync.Mutex
	routes map[string]Route
}

// Start serves until Close, and keeps its files in dir.
func Start(ctx context.Context, dir string) (*Proxy, error) {
	p := &Proxy{Socket: filepath.Join(dir, "egress"), ConfigFile: filepath.Join(dir, "egress.yaml"), routes: map[string]Route{}}
	if err := os.WriteFile(p.ConfigFile, fmt.Appendf(nil, configuration, p.Socket), 0o600); err != nil {
		return nil, errors.WithStack(err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", p.Socket)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	p.server.Handler = http.HandlerFunc(p.connect)
	go func() { _ = p.server.Serve(listener) }() // It ends with Close.
	return p, nil
}

// Close stops accepting connections.
func (p *Proxy) Close() error {
	return errors.WithStack(p.server.Close())
}

// Handle sets the route for a host, or for one port of a host. Without a route, only loopback is reached.
func (p *Proxy) Handle(address string, route Route) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.routes[address] = route
}

func (p *Proxy) resolve(address string) (string, error) {
	host, port, _ := net.SplitHostPort(address) // Without a host, it is refused below.
	p.mu.Lock()
	route, routed := p.routes[address]
	if !routed {
		route, routed = p.routes[host]
	}
	p.mu.Unlock()
	switch number, _ := strconv.Atoi(port); {
	case routed:
		return route(number)
	case host == "127.0.0.1" || host == "localhost":
		return net.JoinHostPort("127.0.0.1", port), nil
	}
	return "", ErrRefused
}

func (p *Proxy) connect(w http.ResponseWriter, r *http.Request) {
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	const established = "HTTP/1.1 200 OK\r\n\r\n"
	address, err := p.resolve(r.URL.Host)
	var server net.Conn
	if err == nil {
		server, err = new(net.Dialer).DialContext(r.Context(), "tcp", address)
	}
	switch {
	case errors.Is(err, ErrDropped):
		_, _ = io.Copy(io.Discard, client)
	case errors.Is(err, ErrClosed):
		fmt.Fprint(client, established)
		_, _ = client.Read(make([]byte, 1<<16)) // With the ClientHello unread, the end would be a reset on some runs.
	case errors.Is(err, ErrRefused), errors.Is(err, syscall.ECONNREFUSED):
		fmt.Fprintf(client, "HTTP/1.1 502 %s\r\n\r\n", ErrRefused)
	case err != nil:
		fmt.Fprintf(client, "HTTP/1.1 500 %s\r\n\r\n", err)
	default:
		fmt.Fprint(client, established)
		go func() {
			defer server.Close()
			_, _ = io.Copy(server, client)
		}()
		_, _ = io.Copy(client, server)
	}
}
