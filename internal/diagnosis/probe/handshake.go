package probe

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"time"

	"github.com/pkg/errors"
)

const (
	// stepTimeout is the timeout for the connection, and again for the handshake.
	stepTimeout = 5 * time.Second
	// closeTimeout is how long to wait for the server to close its side.
	closeTimeout = 250 * time.Millisecond
	// alertTimeout replaces closeTimeout for a server that asked for a client certificate, and so may still reject us.
	alertTimeout = 2 * time.Second
)

// handshake makes a TLS handshake with an endpoint. It returns the endpoint with the chain that it presented, or with the
// failure. It sends no HTTP request and no client certificate.
func (p Prober) handshake(ctx context.Context, e Endpoint, host string) Endpoint {
	raw, err := p.connect(ctx, e)
	if err != nil {
		e.Own = classifyFailure(err)
		return e
	}
	defer raw.Close()

	var chain Chain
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
			e.AsksForCertificate = true
			return &tls.Certificate{}, nil
		},
	})
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()

	var netErr *net.OpError
	switch err := conn.HandshakeContext(ctx); {
	case err == nil:
		e.Own.Outcome, e.Chain, e.DemandsCertificate = Answered, chain, closeGracefully(conn, e.AsksForCertificate)
	case e.AsksForCertificate && len(chain) > 0:
		e.Own.Outcome, e.Chain, e.DemandsCertificate = Answered, chain, true
	case ctx.Err() != nil, errors.Is(err, io.EOF), errors.Is(err, errForwarding),
		errors.As(err, &netErr) && netErr.Op != "remote error" && netErr.Op != "local error":
		e.Own = classifyFailure(err)
	default:
		e.Own = Reply{Outcome: NoTLS, Detail: err.Error()}
	}
	return e
}

// closeGracefully closes the connection gracefully, since closing at once can reset the connection before the server has
// finished the handshake. It reports whether a server that asked for a client certificate then rejected us, which TLS 1.3
// reveals only after the handshake.
func closeGracefully(conn *tls.Conn, asked bool) (turnedAway bool) {
	patience := closeTimeout
	if asked {
		patience = alertTimeout
	}
	timer := time.AfterFunc(patience, func() { conn.NetConn().Close() })
	defer timer.Stop()
	_ = conn.CloseWrite() // If the server has closed already, its alert can still be read.
	_, err := io.Copy(io.Discard, conn)
	var netErr *net.OpError
	return asked && errors.As(err, &netErr) && netErr.Op == "remote error"
}
