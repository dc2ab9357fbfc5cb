package verify

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/netip"
	"syscall"
	"time"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/internal/reason"
)

const (
	// stepTimeout bounds the connection, and then the handshake.
	stepTimeout = 5 * time.Second
	// closeTimeout bounds the wait for the server to close its side.
	closeTimeout = 250 * time.Millisecond
)

// errLinkLocal keeps whoever can write a target from probing a cloud's metadata service through the injector.
var errLinkLocal = errors.New("link-local addresses are never dialled")

func refuseLinkLocal(address string) error {
	if parsed, err := netip.ParseAddrPort(address); err == nil &&
		(parsed.Addr().IsLinkLocalUnicast() || parsed.Addr().IsLinkLocalMulticast()) {
		return errLinkLocal
	}
	return nil
}

// directDialer checks each address after a name has been resolved to it.
var directDialer = net.Dialer{Control: func(_, address string, _ syscall.RawConn) error { return refuseLinkLocal(address) }}

func (p Prober) connect(ctx context.Context, e Endpoint) (net.Conn, *reason.Finding) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	if p.PortForward && e.Pod.Name != "" {
		conn, err := forwardPort(ctx, p.Client, e)
		if err != nil {
			return nil, reason.Findingf(reason.ServerNotChecked, "cannot be reached by port-forwarding: %s", describeError(err)).
				WithFix("Get the right to get and create pods/portforward, or run this inside the cluster")
		}
		return conn, nil
	}

	dial := p.Dial
	if dial == nil {
		dial = directDialer.DialContext
	}
	var conn net.Conn
	err := refuseLinkLocal(e.Address)
	if err == nil {
		conn, err = dial(ctx, "tcp", e.Address)
	}
	switch {
	case errors.Is(err, errLinkLocal):
		return nil, reason.Findingf(reason.ServerNotChecked, "was not checked: %s", errLinkLocal).WithFix("Give the server another address")
	case err != nil:
		return nil, unreachable(err)
	}
	return conn, nil
}

func unreachable(err error) *reason.Finding {
	return reason.Findingf(reason.ServerUnreachable, "does not answer: %s", describeError(err)).
		WithFix("Check that it listens on that port. If a NetworkPolicy or a firewall admits only the API server, its calls may still work")
}

// handshake returns the chain that an endpoint presents. It sends no request and no certificate.
func (p Prober) handshake(ctx context.Context, e Endpoint, host string) (Chain, *reason.Finding) {
	raw, failure := p.connect(ctx, e)
	if failure != nil {
		return nil, failure
	}
	defer raw.Close()

	var chain Chain
	var wantsCertificate bool
	conn := tls.Client(raw, &tls.Config{
		ServerName: host,
		MinVersion: tls.VersionTLS12,
		NextProtos: []string{"http/1.1"},
		// The chain is judged afterwards. Breaking off the handshake would put an error in the server's log.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			chain = state.PeerCertificates
			return nil
		},
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			wantsCertificate = true
			return &tls.Certificate{}, nil
		},
	})
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()

	var netErr *net.OpError
	switch err := conn.HandshakeContext(ctx); {
	case err == nil:
		hangUp(conn)
		return chain, nil
	case wantsCertificate && len(chain) > 0: // The API server may have one to give.
		return chain, nil
	case ctx.Err() != nil, errors.Is(err, io.EOF), errors.Is(err, errForwarding), errors.As(err, &netErr) && netErr.Op != "remote error" &&
		netErr.Op != "local error":
		return nil, unreachable(err)
	default:
		return nil, reason.Findingf(reason.ServerHandshakeFailed, "does not complete a TLS handshake: %s", describeError(err)).
			WithFix("Have it serve TLS 1.2 or later on that port, with a certificate and the matching key")
	}
}

// hangUp lets the server finish its side of the handshake. Closing at once can reset the connection before it has.
func hangUp(conn *tls.Conn) {
	timer := time.AfterFunc(closeTimeout, func() { conn.NetConn().Close() })
	defer timer.Stop()
	if conn.CloseWrite() == nil {
		_, _ = io.Copy(io.Discard, conn) // However it ends, the chain has been seen.
	}
}
