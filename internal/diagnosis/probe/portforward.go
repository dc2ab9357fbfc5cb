package probe

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/cainjector/cainjector/internal/cluster/kube"
)

// maxForwardingError is the most that is read of the kubelet's error message.
const maxForwardingError = 1024

var (
	pods = corev1.SchemeGroupVersion.WithResource("pods")

	// errForwarding marks the kubelet's report that it could not connect to the Pod's port.
	errForwarding = errors.New("the kubelet cannot connect")
)

// forwardPort connects to a Pod through the API server, as kubectl port-forward does, but opens no local port.
func forwardPort(ctx context.Context, client *kube.Client, e Endpoint) (net.Conn, error) {
	request := client.Get(pods, e.Pod.Namespace).Name(e.Pod.Name).SubResource("portforward")
	if err := request.Error(); err != nil {
		return nil, errors.WithStack(err)
	}
	dialer, err := newForwardDialer(client.Config, request.URL())
	if err != nil {
		return nil, err
	}

	// The dialer takes no context. If it hangs, its goroutine is abandoned, and closes the connection if the dial ever
	// returns.
	type result struct {
		conn net.Conn
		err  error
	}
	dialled := make(chan result)
	go func() {
		conn, err := openStreams(dialer, e.Port())
		select {
		case dialled <- result{conn, err}:
		case <-ctx.Done():
			if err == nil {
				conn.Close()
			}
		}
	}()
	select {
	case r := <-dialled:
		return r.conn, r.err
	case <-ctx.Done():
		return nil, errors.WithStack(ctx.Err())
	}
}

// newForwardDialer returns a dialer that tries WebSockets, and falls back to SPDY for an API server or a proxy that lacks
// WebSockets.
func newForwardDialer(config *rest.Config, address *url.URL) (httpstream.Dialer, error) {
	websocket, err := portforward.NewSPDYOverWebsocketDialerForStreaming(address, config)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	transport, upgrader, err := spdy.RoundTripperFor(config)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	fallback := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, address)
	return portforward.NewFallbackDialerForStreaming(websocket, fallback, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	}), nil
}

func openStreams(dialer httpstream.Dialer, port string) (net.Conn, error) {
	connection, _, err := dialer.Dial(portforward.PortForwardProtocolV1Name)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	open := func(streamType string) (httpstream.Stream, error) {
		headers := http.Header{}
		headers.Set(corev1.StreamType, streamType)
		headers.Set(corev1.PortHeader, port)
		headers.Set(corev1.PortForwardRequestIDHeader, "0")
		return connection.CreateStream(headers)
	}
	conn := &forwardedConn{connection: connection}
	conn.failure, err = open(corev1.StreamTypeError)
	if err == nil {
		conn.Stream, err = open(corev1.StreamTypeData)
	}
	if err != nil {
		connection.Close()
		return nil, errors.Wrap(err, "opening a stream")
	}
	return conn, nil
}

// forwardedConn is a forwarded port as a net.Conn. It has no deadlines, so close it to end a read.
type forwardedConn struct {
	httpstream.Stream
	failure    httpstream.Stream
	connection httpstream.Connection
}

// Read returns the kubelet's error message, if there is such a message, in place of io.EOF.
func (c *forwardedConn) Read(buffer []byte) (int, error) {
	n, err := c.Stream.Read(buffer)
	if errors.Is(err, io.EOF) {
		if message, _ := io.ReadAll(io.LimitReader(c.failure, maxForwardingError)); len(message) > 0 {
			return n, errors.WithMessage(errForwarding, string(message))
		}
	}
	return n, err
}

func (c *forwardedConn) Close() error                   { return c.connection.Close() }
func (*forwardedConn) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (*forwardedConn) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (*forwardedConn) SetDeadline(time.Time) error      { return nil }
func (*forwardedConn) SetReadDeadline(time.Time) error  { return nil }
func (*forwardedConn) SetWriteDeadline(time.Time) error { return nil }
