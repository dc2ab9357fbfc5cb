package probe

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/cainjector/cainjector/internal/target"
)

// maxReplySize is the most that is read of a response.
const maxReplySize = 1 << 20

// Outcome classifies the result of a connection or a request.
type Outcome int

// The outcomes of a connection or a request.
const (
	// NotTried means that the request was not attempted.
	NotTried Outcome = iota
	// Forbidden means that we lack the right to make the request. NotMade means that it could not be made for another
	// reason.
	Forbidden
	NotMade
	// Intercepted means that an admission webhook refused or held up our request to the API server.
	Intercepted
	// ProxyFailed means that the API server sent the request to its HTTPS_PROXY, which did not pass it on.
	ProxyFailed
	// NoTunnel means that the API server has no tunnel to the cluster's network.
	NoTunnel
	// LinkLocal and RemoteLoopback mean that we must not dial the address.
	LinkLocal
	RemoteLoopback
	// Refused means that the connection was refused, Silent that nothing came back, and Dropped that the connection ended
	// too soon.
	Refused
	Silent
	Dropped
	// NoTLS means that something answered, and did not complete a handshake.
	NoTLS
	// Unrecognized means that the error fits no other outcome.
	Unrecognized
	// Answered means that the server itself answered, whatever it said.
	Answered
)

// IsUnsent reports whether a request was attempted, and never left for the server.
func (o Outcome) IsUnsent() bool {
	return o == Forbidden || o == NotMade || o == Intercepted || o == ProxyFailed
}

// outcomeOf classifies a network error by its text, which is all that the API server and the kubelet pass on.
func outcomeOf(message string) Outcome {
	has := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(strings.ToLower(message), phrase) })
	}
	switch {
	case WebhookInError(message) != "":
		return Intercepted
	case has("proxyconnect") || isStatusText(message): // For a rejected CONNECT, Go's error is only the status text.
		return ProxyFailed
	case has("no agent available", "failed to find session"): // From Konnectivity, and from k3s.
		return NoTunnel
	case has("connection refused", "actively refused"), tunnelRefusal.MatchString(message):
		return Refused
	case has("timeout", "timed out", "deadline exceeded", "no route to host", "unreachable", "not permitted"):
		return Silent
	case has("eof", "connection reset", "broken pipe", "forcibly closed", "tls: ",
		"http response to https client", "stream error", "goaway", "closed idle connection"):
		return Dropped
	}
	return Unrecognized
}

// tunnelRefusal matches the only error that the API server of k3s gives when its tunnel cannot connect.
var tunnelRefusal = regexp.MustCompile(`proxy error from .* while dialing .*, code 50[23]`)

func isStatusText(message string) bool {
	for code := http.StatusBadRequest; code <= http.StatusNetworkAuthenticationRequired; code++ {
		if text := http.StatusText(code); text != "" && message == text {
			return true
		}
	}
	return false
}

// Reply is the result of a connection, or of an HTTP request.
type Reply struct {
	Outcome Outcome
	// Status and Body are set if the outcome is Answered.
	Status int
	Body   []byte
	// FromSidecar is true if the answer has the marks of a service mesh's sidecar.
	FromSidecar bool
	Duration    time.Duration
	// Detail is the error, for any other outcome.
	Detail string
}

// Message returns the error, or else the message of the API server's Status, or else the body.
func (r Reply) Message() string {
	var status metav1.Status
	_ = json.Unmarshal(r.Body, &status) // A body that is not a Status leaves the message empty.
	return strings.TrimSpace(cmp.Or(r.Detail, status.Message, string(r.Body), http.StatusText(r.Status)))
}

// send makes a GET. It follows no redirect, which could take the user's credentials elsewhere.
func send(ctx context.Context, transport http.RoundTripper, address string, timeout time.Duration) (reply Reply) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer func(started time.Time) { reply.Duration = time.Since(started) }(time.Now())
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil {
		return Reply{Outcome: NotMade, Detail: err.Error()}
	}
	request.Header.Set("Accept", runtime.ContentTypeJSON+", */*")
	response, err := transport.RoundTrip(request)
	if err != nil && ctx.Err() != nil {
		return Reply{Outcome: Silent, Detail: "no answer within " + timeout.String()}
	} else if err != nil {
		return Reply{Outcome: outcomeOf(err.Error()), Detail: err.Error()}
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxReplySize)) // A body that is cut off still shows that the server answered.
	sidecar := response.Header.Get("Server") == "istio-envoy" || response.Header.Get("L5d-Proxy-Error") != ""
	return Reply{Outcome: Answered, Status: response.StatusCode, Body: body, FromSidecar: sidecar}
}

// getDirectly sends a GET to an endpoint over our own connection.
func (p Prober) getDirectly(ctx context.Context, e Endpoint, server target.Server, uri string) Reply {
	transport := &http.Transport{
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return p.connect(ctx, e) },
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true}, // The request carries nothing, and the chain has been seen.
		DisableKeepAlives: true,
	}
	defer transport.CloseIdleConnections()
	return send(ctx, transport, "https://"+server.String()+uri, stepTimeout)
}

// sendToAPIServer sends a GET that the API server passes on to a server. A failure to reach the API server itself counts as
// NotMade, since it says nothing about that server.
func (p Prober) sendToAPIServer(ctx context.Context, request *rest.Request, uri string, timeout time.Duration) Reply {
	if err := request.Error(); err != nil {
		return Reply{Outcome: NotMade, Detail: err.Error()}
	}
	var sent atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { sent.Store(true) }})
	reply := send(ctx, cmp.Or(p.Client.HTTP.Transport, http.DefaultTransport), request.URL().String()+uri, timeout)
	if reply.Outcome != Answered && (reply.Outcome != Silent || !sent.Load()) {
		reply.Outcome = NotMade
	}
	return reply
}
