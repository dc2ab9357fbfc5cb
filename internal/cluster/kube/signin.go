package kube

import (
	"context"
	"net/http"

	"github.com/pkg/errors"
	"k8s.io/client-go/rest"
)

// SignIn runs the kubeconfig's credential plugin, if there is a plugin. client-go then caches the credentials. A plugin may
// wait for someone to sign in with a browser, and that wait must not count against a request's deadline.
func SignIn(ctx context.Context, config *rest.Config) error {
	if config.ExecProvider == nil && config.AuthProvider == nil {
		return nil
	}
	config = rest.CopyConfig(config)
	config.WrapTransport = func(http.RoundTripper) http.RoundTripper { return discardTransport{} }
	transport, err := rest.TransportFor(config)
	if err != nil {
		return errors.Wrap(err, "signing in")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "/", nil)
	if err != nil {
		return errors.WithStack(err)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return errors.Wrap(err, "signing in")
	}
	return errors.WithStack(response.Body.Close())
}

// discardTransport answers a request without sending it. It stands below the transport that adds the credentials.
type discardTransport struct{}

func (discardTransport) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusNoContent, Body: http.NoBody}, nil
}
