package probe

import (
	"context"
	"net"
	"net/netip"
	"strings"
	"syscall"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

var (
	// errLinkLocal keeps whoever can write a target from probing a cloud's metadata service through the injector.
	errLinkLocal = errors.New("link-local addresses are never dialled")
	// errLoopback means that an address is on the API server's own loopback, which is not this machine's loopback.
	errLoopback = errors.New("the address is on the API server's own loopback")
)

// IsLoopback reports whether a host refers to the local machine.
func IsLoopback(host string) bool {
	address, _ := netip.ParseAddr(host) // For a DNS name this is the zero address, which fails both tests.
	return address.IsLoopback() || address.IsUnspecified() || strings.EqualFold(strings.TrimSuffix(host, "."), "localhost")
}

// checkAddress returns an error for an address that we must not dial.
func (p Prober) checkAddress(address string) error {
	host, _, _ := net.SplitHostPort(address) // joinAddress or the resolver made it.
	switch ip, _ := netip.ParseAddr(host); {
	case ip.IsLinkLocalUnicast() || ip.IsLinkLocalMulticast():
		return errLinkLocal
	case IsLoopback(host) && !IsLoopback(p.Client.Host()): // The API server's loopback is then not this machine's.
		return errLoopback
	}
	return nil
}

// directDialer returns a dialer that calls permit on each address after name resolution.
func (p Prober) directDialer() *net.Dialer {
	return &net.Dialer{Control: func(_, address string, _ syscall.RawConn) error { return p.checkAddress(address) }}
}

// notForwardedError means that a port-forward could not be opened, which says nothing about the Pod.
type notForwardedError struct{ error }

// connect opens our own connection to an endpoint: directly, or by port-forwarding.
func (p Prober) connect(ctx context.Context, e Endpoint) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	if p.PortForward && e.Pod.Name != "" {
		conn, err := forwardPort(ctx, p.Client, e)
		if err != nil {
			return nil, notForwardedError{err}
		}
		return conn, nil
	}
	if err := p.checkAddress(e.Address); err != nil {
		return nil, err
	}
	dial := p.Dial
	if dial == nil {
		dial = p.directDialer().DialContext
	}
	return dial(ctx, "tcp", e.Address)
}

// classifyFailure classifies the error of our own connection.
func classifyFailure(err error) Reply {
	reply := Reply{Outcome: outcomeOf(err.Error()), Detail: err.Error()}
	var notForwarded notForwardedError
	switch {
	case reply.Outcome == Intercepted:
	case errors.As(err, &notForwarded):
		reply.Outcome = NotMade
		// The fallback to SPDY leaves only the text of the API server's answer.
		if apierrors.IsForbidden(notForwarded.error) || strings.Contains(err.Error(), "is forbidden") {
			reply.Outcome = Forbidden
		}
	case errors.Is(err, errLinkLocal):
		reply.Outcome = LinkLocal
	case errors.Is(err, errLoopback):
		reply.Outcome = RemoteLoopback
	}
	return reply
}
