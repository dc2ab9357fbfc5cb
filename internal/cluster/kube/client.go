package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"sync/atomic"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/cache"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Client holds the HTTP client and the rate limiter that all requests to the API server share.
type Client struct {
	Config *rest.Config
	HTTP   *http.Client
	// Objects reads and writes, as protobuf, the built-in kinds that are not targets.
	Objects client.Client

	rest *rest.RESTClient
	// skew is how far the API server's clock is ahead of this machine's. It is nil until the first response.
	skew *atomic.Pointer[time.Duration]
	// recent caches two facts for a while: the API server's version, and that access reviews are failing.
	recent   *cache.Expiring
	refusals refusalLog
}

// NewClient returns a client without making a request.
func NewClient(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.Timeout = 0 // A timeout would cut watches short. Each request has a deadline of its own.
	switch {
	case config.QPS == 0:
		config.QPS = -1 // The API server's priority and fairness does the throttling.
	case config.QPS > 0 && config.RateLimiter == nil:
		config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(config.QPS, cmp.Or(config.Burst, rest.DefaultBurst))
	}

	skew := &atomic.Pointer[time.Duration]{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return newTransport(next, skew) })
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, errors.Wrap(err, "setting up the connection to the API server")
	}
	jsonConfig := dynamic.ConfigFor(config)
	jsonConfig.AcceptContentTypes = runtime.ContentTypeJSON
	restClient, err := rest.UnversionedRESTClientForConfigAndClient(jsonConfig, httpClient)
	if err != nil {
		return nil, errors.Wrap(err, "setting up the API client")
	}
	objects, err := client.New(config, client.Options{HTTPClient: httpClient, Mapper: builtinMapper()})
	if err != nil {
		return nil, errors.Wrap(err, "setting up the API client")
	}
	return &Client{Config: config, HTTP: httpClient, Objects: objects, rest: restClient, skew: skew, recent: cache.NewExpiring()}, nil
}

// Get starts a request for JSON from a resource. namespace may be empty.
func (c *Client) Get(resource schema.GroupVersionResource, namespace string) *rest.Request {
	return c.Request(http.MethodGet, resource, namespace)
}

// Request starts a request with any method to a resource. namespace may be empty.
func (c *Client) Request(method string, resource schema.GroupVersionResource, namespace string) *rest.Request {
	return c.rest.Verb(method).AbsPath(apiPath(resource.GroupVersion())).
		NamespaceIfScoped(namespace, namespace != "").Resource(resource.Resource)
}

// GetPath starts a GET request for a non-resource path.
func (c *Client) GetPath(segments ...string) *rest.Request {
	return c.rest.Get().AbsPath(segments...)
}

// Now returns the time by the API server's clock. Until the API server has answered, it uses this machine's clock.
func (c *Client) Now() time.Time {
	const minSkew = 3 * time.Second // A Date header counts whole seconds, so it cannot show less.
	if skew := c.skew.Load(); skew != nil && skew.Abs() >= minSkew {
		return time.Now().Add(*skew)
	}
	return time.Now()
}

// Host returns the name or the address at which the API server is reached.
func (c *Client) Host() string {
	return c.rest.Get().URL().Hostname()
}

// Read sends a request and decodes the JSON response. Fields that T does not declare are skipped, and cost no memory.
func Read[T any](ctx context.Context, request *rest.Request, into *T) error {
	ctx, cancel := RequestContext(ctx, ReadTimeout)
	defer cancel()

	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return errors.WithStack(err)
	}
	body, _ := result.Raw()
	return Decode(body, into)
}

// Stream sends a request whose response may last for minutes, and returns the body. Unlike rest.Request.Stream, it keeps no
// traces or headers alive beside the body. Those would add up over thousands of watches.
func (c *Client) Stream(ctx context.Context, request *rest.Request) (io.ReadCloser, error) {
	if err := request.Error(); err != nil {
		return nil, errors.WithStack(err)
	}
	bare, err := http.NewRequestWithContext(ctx, http.MethodGet, request.URL().String(), nil)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	bare.Header.Set("Accept", runtime.ContentTypeJSON+", */*")
	response, err := c.HTTP.Do(bare)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	if response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, errors.WithStack(apierrors.NewGenericServerResponse(response.StatusCode, "watch", schema.GroupResource{}, "",
			response.Status, 0, false))
	}
	response.Header = nil
	return response.Body, nil
}

// Decode reads JSON as the API machinery does. Its error quotes none of the data, which may be a Secret's.
func Decode[T any](data json.RawMessage, into *T) error {
	if utiljson.Unmarshal(data, into) != nil {
		return errors.New("the API server's answer is not the JSON that was asked for")
	}
	return nil
}

func apiPath(version schema.GroupVersion) string {
	if version.Group == "" {
		return path.Join("/api", version.Version)
	}
	return path.Join("/apis", version.Group, version.Version)
}
