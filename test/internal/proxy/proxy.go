// Package proxy stands between a client and the API server, and makes requests fail or hang.
package proxy

import (
	"crypto/tls"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/cainjector/cainjector/test/pki"
)

// Fault answers a request in the API server's place, or returns false to let it through.
type Fault func(http.ResponseWriter, *http.Request) bool

// Proxy forwards requests with one user's credentials.
type Proxy struct {
	// Config connects to the proxy.
	Config *rest.Config
	// Faulted counts the requests that a fault has finished with.
	Faulted atomic.Int64

	server *httptest.Server
	fault  atomic.Pointer[Fault]
	stale  atomic.Pointer[string]
	// era counts the calls of Blackhole. A connection works only in the era in which it was made.
	era atomic.Int64
}

// Start serves HTTP/2 over TLS on loopback, as the API server does.
func Start(upstream *rest.Config) (*Proxy, error) {
	address, err := url.Parse(upstream.Host)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	p := &Proxy{}
	forward := httputil.NewSingleHostReverseProxy(address)
	forward.FlushInterval, forward.ErrorLog = -1, slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	forward.Transport, err = rest.TransportFor(upstream)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	forward.ModifyResponse = func(response *http.Response) error {
		if IsWatch(response.Request) {
			response.Body = &watchBody{ReadCloser: response.Body, proxy: p, path: response.Request.URL.Path}
		}
		return nil
	}

	p.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fault := p.fault.Load(); fault != nil && (*fault)(w, r) {
			p.Faulted.Add(1)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	ca := pki.NewCA("proxy")
	p.server.Listener = listener{Listener: p.server.Listener, proxy: p}
	p.server.EnableHTTP2, p.server.Config.ErrorLog = true, forward.ErrorLog
	p.server.TLS = &tls.Config{Certificates: []tls.Certificate{*ca.Issue("127.0.0.1").TLS()}}
	p.server.StartTLS()
	p.Config = &rest.Config{Host: p.server.URL, TLSClientConfig: rest.TLSClientConfig{CAData: []byte(ca.PEM())}}
	return p, nil
}

// Close ends all connections.
func (p *Proxy) Close() {
	p.Disconnect()
	p.server.Close()
}

// Inject sets the fault for new requests.
func (p *Proxy) Inject(fault Fault) {
	p.fault.Store(&fault)
}

// Heal lets new requests through again. Requests that already hang keep hanging.
func (p *Proxy) Heal() {
	p.fault.Store(nil)
}

// Disconnect closes the open connections, and with them the watches.
func (p *Proxy) Disconnect() {
	p.server.CloseClientConnections()
}

// Blackhole makes the open connections fall silent without closing them. New connections work.
func (p *Proxy) Blackhole() {
	p.era.Add(1)
}

// Starve keeps the watches of a resource open and discards their events.
func (p *Proxy) Starve(resource string) {
	p.stale.Store(&resource)
}

// IsWatch reports whether a request opens a watch.
func IsWatch(r *http.Request) bool {
	return r.URL.Query().Get("watch") == "true"
}

// Names returns a predicate that matches the requests whose path or selector contains a name.
func Names(name string) func(*http.Request) bool {
	return func(r *http.Request) bool { return strings.Contains(r.URL.RequestURI(), name) }
}

// Answer returns the fault that fails a request with a status code.
func Answer(code int) Fault {
	return func(w http.ResponseWriter, r *http.Request) bool {
		status := apierrors.NewGenericServerResponse(code, r.Method, schema.GroupResource{}, "", "injected fault", 0, false).ErrStatus
		status.APIVersion, status.Kind = "v1", "Status"
		w.Header().Set("Content-Type", "application/json")
		if code == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "1")
		}
		w.WriteHeader(code)
		_ = json.NewEncoder(w).Encode(status) // The client may have gone.
		return true
	}
}

// Expire is the fault that ends a watch as the API server does when its resource version is too old.
func Expire(w http.ResponseWriter, _ *http.Request) bool {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, `{"type":"ERROR","object":{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Expired","code":410}}`+
		"\n")
	return true
}

// Hang is the fault that waits until the client gives up.
func Hang(_ http.ResponseWriter, r *http.Request) bool {
	<-r.Context().Done()
	return true
}

// When limits a fault to some requests.
func When(match func(*http.Request) bool, fault Fault) Fault {
	return func(w http.ResponseWriter, r *http.Request) bool { return match(r) && fault(w, r) }
}

type watchBody struct {
	io.ReadCloser
	proxy *Proxy
	path  string
}

func (b *watchBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	if resource := b.proxy.stale.Load(); resource != nil && strings.HasSuffix(b.path, "/"+*resource) {
		n = 0
	}
	return n, err
}

type listener struct {
	net.Listener
	proxy *Proxy
}

func (l listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return &connection{Conn: conn, proxy: l.proxy, era: l.proxy.era.Load()}, err
}

type connection struct {
	net.Conn
	proxy *Proxy
	era   int64
}

func (c *connection) Read(buffer []byte) (int, error) {
	for {
		if n, err := c.Conn.Read(buffer); err != nil || c.era == c.proxy.era.Load() {
			return n, err
		}
	}
}

func (c *connection) Write(data []byte) (int, error) {
	if c.era != c.proxy.era.Load() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}
