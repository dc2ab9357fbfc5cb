package probe

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/cainjector/cainjector/internal/kube"
	"github.com/cainjector/cainjector/internal/target"
)

// maxReplySize bounds what is read of an answer.
const maxReplySize = 1 << 20

// Outcome is how a connection or a request fared.
type Outcome int

// The outcomes.
const (
	// NotTried is for a request that was not asked for.
	NotTried Outcome = iota
	// Forbidden is for one that we have no right to, and NotMade for one that could not be made for another reason.
	Forbidden
	NotMade
	// LinkLocal and RemoteLoopback are for the addresses that we do not dial.
	LinkLocal
	RemoteLoopback
	// Refused means that the connection was refused, Silent that nothing came back, and Dropped that it ended too soon.
	Refused
	Silent
	Dropped
	// NoTLS means that something answered, and did not complete a handshake.
	NoTLS
	// Unrecognized is for an error that is none of those.
	Unrecognized
	// Answered means that the server itself answered, whatever it said.
	Answered
)

// outcomeOf classifies a network error by its text, which is all that the API server and the kubelet pass on.
func outcomeOf(message string) Outcome {
	has := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(strings.ToLower(message), phrase) })
	}
	switch {
	case has("connection refused", "actively refused"):
		return Refused
	case has("timeout", "timed out", "deadline exceeded", "no route to host", "unreachable", "not permitted"):
		return Silent
	case has("eof", "connection reset", "broken pipe", "forcibly closed", "tls: ", "stream error", "goaway", "closed idle connection"):
		return Dropped
	}
	return Unrecognized
}

// Reply is the result of a connection, or of an HTTP request.
type Reply struct {
	Outcome Outcome
	// Status and Body are set if it was answered.
	Status int
	Body   []byte
	// Detail is the error otherwise.
	Detail string
}

// Message returns the error, the API server's own words, or the body.
func (r Reply) Message() string {
	var status metav1.Status
	_ = json.Unmarshal(r.Body, &status) // Anything else has no message.
	return strings.TrimSpace(cmp.Or(r.Detail, status.Message, string(r.Body), http.StatusText(r.Status)))
}

// send makes a GET, or with a body a POST. It follows no redirect, which could take the user's credentials elsewhere.
func send(ctx context.Context, transport http.RoundTripper, address string, body []byte, timeout time.Duration) Reply {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return Reply{Outcome: NotMade, Detail: err.Error()}
	}
	request.Header.Set("Accept", runtime.ContentTypeJSON+", */*")
	if body != nil {
		request.Header.Set("Content-Type", runtime.ContentTypeJSON)
	}
	response, err := transport.RoundTrip(request)
	if err == nil {
		defer response.Body.Close()
		body, err = io.ReadAll(io.LimitReader(response.Body, maxReplySize))
	}
	switch {
	case err == nil:
		return Reply{Outcome: Answered, Status: response.StatusCode, Body: body}
	case ctx.Err() != nil && response == nil:
		return Reply{Outcome: Silent, Detail: "no answer within " + timeout.String()}
	case response != nil && method == http.MethodGet: // An answer that never ends is still one.
		return Reply{Outcome: Answered, Status: response.StatusCode}
	}
	return Reply{Outcome: outcomeOf(err.Error()), Detail: err.Error()}
}

// sendDirectly sends a request to an endpoint by our own path. The connection is verified by config.
func (p Prober) sendDirectly(
	ctx context.Context, e Endpoint, config *tls.Config, server target.Server, uri string, body []byte, timeout time.Duration,
) Reply {
	transport := &http.Transport{
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return p.connect(ctx, e) },
		TLSClientConfig:   config,
		DisableKeepAlives: true,
	}
	defer transport.CloseIdleConnections()
	return send(ctx, transport, "https://"+server.String()+uri, body, timeout)
}

// sendToAPIServer is send for a request that the API server passes on. Failing to reach it says nothing of what lies behind.
func (p Prober) sendToAPIServer(ctx context.Context, request *rest.Request, uri string, body []byte, timeout time.Duration) Reply {
	if err := request.Error(); err != nil {
		return Reply{Outcome: NotMade, Detail: err.Error()}
	}
	var sent atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { sent.Store(true) }})
	reply := send(ctx, cmp.Or(p.Client.HTTP.Transport, http.DefaultTransport), request.URL().String()+uri, body, timeout)
	if reply.Outcome != Answered && (reply.Outcome != Silent || !sent.Load()) {
		reply.Outcome = NotMade
	}
	return reply
}

// sendThroughProxy has the API server send a request to a Pod, by the network path that its own calls take.
func (r *round) sendThroughProxy(ctx context.Context, e Endpoint, uri string, body []byte, timeout time.Duration) Reply {
	right := kube.Right{Verb: "get", Resource: pods.Resource, Subresource: "proxy"}
	if body != nil {
		right.Verb = "create"
	}
	if allowed, err := r.allowed(ctx, right, e.Pod.Namespace); err != nil {
		return Reply{Outcome: NotMade, Detail: err.Error()}
	} else if !allowed {
		return Reply{Outcome: Forbidden, Detail: "the right to " + right.Verb + " pods/proxy is missing"}
	}
	request := r.Client.Get(pods, e.Pod.Namespace).Name("https:" + e.Pod.Name + ":" + e.Port()).SubResource("proxy")
	return fromProxy(r.sendToAPIServer(ctx, request, uri, body, timeout), e.Pod.Name)
}

// allowed asks about all namespaces first, which answers for most users at once.
func (r *round) allowed(ctx context.Context, right kube.Right, namespace string) (allowed bool, err error) {
	for _, right.Namespace = range []string{"", namespace} {
		if allowed, err = r.rights.Do(right, func() (bool, error) { return r.Client.Allowed(ctx, right) }); allowed || err != nil {
			break
		}
	}
	return allowed, err
}

// fromProxy tells the Pod's answers from the API server's own.
func fromProxy(reply Reply, pod string) Reply {
	var status metav1.Status
	_ = json.Unmarshal(reply.Body, &status) // Anything else is not the API server's.
	aboutPod := status.Details != nil && status.Details.Kind == pods.Resource && strings.Contains(status.Details.Name, pod)
	cause, unreached := strings.CutPrefix(status.Message, "error trying to reach service: ")
	switch {
	case reply.Outcome != Answered:
	case unreached && strings.Contains(cause, "No agent available"): // Konnectivity has no tunnel to the cluster.
		return Reply{Outcome: Silent, Detail: cause}
	case unreached:
		return Reply{Outcome: outcomeOf(cause), Detail: cause}
	case aboutPod && reply.Status == http.StatusForbidden:
		return Reply{Outcome: Forbidden, Detail: reply.Message()}
	case aboutPod, status.Reason == metav1.StatusReasonBadRequest, reply.Status == http.StatusTooManyRequests:
		return Reply{Outcome: NotMade, Detail: reply.Message()}
	}
	return reply
}
