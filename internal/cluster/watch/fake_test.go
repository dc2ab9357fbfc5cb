package watch

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/pkg/sources"
)

// TestMain prepares for synctest bubbles, where the clock is fake.
func TestMain(m *testing.M) {
	utilruntime.ErrorHandlers = nil // One of them sleeps by a time that it noted outside the bubble.
	m.Run()
}

var secrets = &sources.Resource{
	GroupResource: schema.GroupResource{Resource: "secrets"},
	Kind:          "Secret",
	Reduce: func(u *unstructured.Unstructured) sources.Object {
		return sources.Object{Annotations: u.GetAnnotations()}
	},
}

func secret(name string) sources.Ref {
	return sources.Ref{Resource: secrets, Namespace: "n", Name: name}
}

// fakeServer is an HTTP transport that lists and watches Secrets, and grants every right.
// A Secret's one value is its resource version. A watch of metadata is under the name "".
type fakeServer struct {
	mu       sync.Mutex
	versions map[string]int
	watches  map[string][]*io.PipeWriter
	// fail returns the status code of a request, or 0 to serve it.
	fail     func(verb, name string) int
	requests map[string]int // by verb
}

func newPool(t *testing.T, limits Limits) (*Pool, *fakeServer) {
	t.Helper()
	server := &fakeServer{versions: map[string]int{}, watches: map[string][]*io.PipeWriter{}, requests: map[string]int{}}
	client, err := kube.NewClient(&rest.Config{Host: "http://127.0.0.1", Transport: server})
	if err != nil {
		t.Fatal(err)
	}
	pool := NewPool(NewLive(client, clock.RealClock{}), limits)
	pool.SetLogger(logr.Discard())
	t.Cleanup(pool.Close)
	return pool, server
}

func (s *fakeServer) object(name string) string {
	return fmt.Sprintf(`{"metadata":{"name":%q,"resourceVersion":"%d","annotations":{"version":"%[2]d"}}}`, name, s.versions[name])
}

func (s *fakeServer) RoundTrip(request *http.Request) (*http.Response, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	query := request.URL.Query()
	verb, name := "list", strings.TrimPrefix(query.Get("fieldSelector"), "metadata.name=")
	switch {
	case query.Has("watch"):
		verb = "watch"
	case request.Method == http.MethodPost:
		verb = "create"
	case name == "" && !query.Has("limit"):
		verb, name = "get", path.Base(request.URL.Path)
	}
	s.requests[verb]++

	reply := httptest.NewRecorder()
	reply.Header().Set("Content-Type", "application/json")
	switch {
	case s.fail != nil && s.fail(verb, name) != 0:
		if s.fail(verb, name) == http.StatusTooManyRequests {
			reply.Header().Set("Retry-After", "30")
		}
		reply.WriteHeader(s.fail(verb, name))
	case verb == "get":
		fmt.Fprint(reply, s.object(name))
	case verb == "create":
		fmt.Fprint(reply, `{"status":{"allowed":true}}`)
	case verb == "list" && name == "":
		fmt.Fprint(reply, `{"apiVersion":"meta.k8s.io/v1","kind":"PartialObjectMetadataList","metadata":{"resourceVersion":"1"}}`)
	case verb == "list":
		fmt.Fprintf(reply, `{"metadata":{"resourceVersion":"1"},"items":[%s]}`, s.object(name))
	default:
		body, events := io.Pipe()
		s.watches[name] = append(s.watches[name], events)
		timeout, _ := time.ParseDuration(query.Get("timeoutSeconds") + "s")
		ctx, cancel := context.WithTimeout(request.Context(), timeout)
		context.AfterFunc(ctx, func() { cancel(); events.Close() })
		return &http.Response{StatusCode: http.StatusOK, Header: reply.Header(), Body: body}, nil
	}
	return reply.Result(), nil
}

// change gives a Secret a new version, and tells its watches unless silent.
func (s *fakeServer) change(name string, silent bool) {
	s.mu.Lock()
	s.versions[name]++
	event, watches := fmt.Sprintf(`{"type":"MODIFIED","object":%s}`, s.object(name)), slices.Clone(s.watches[name])
	s.mu.Unlock()
	for _, events := range watches {
		if !silent {
			fmt.Fprintln(events, event)
		}
	}
	synctest.Wait()
}

// failWith sets the failures, and ends the open watches of the named Secrets.
func (s *fakeServer) failWith(fail func(verb, name string) int, disconnect ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fail = fail
	for _, name := range disconnect {
		for _, events := range s.watches[name] {
			events.Close()
		}
	}
}

// during advances the clock, and returns how many requests of each verb arrived meanwhile.
func (s *fakeServer) during(period time.Duration) map[string]int {
	s.mu.Lock()
	clear(s.requests)
	s.mu.Unlock()
	advance(period)
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.requests)
}

func advance(period time.Duration) {
	time.Sleep(period)
	synctest.Wait()
}

func answer(code int) func(string, string) int {
	return func(string, string) int { return code }
}

// read returns the version that a reader sees once the pool is idle, or else the reason, or "error".
func read(reader *Reader, name string) string {
	_, _ = reader.Get(context.Background(), secret(name)) // It starts the watch.
	synctest.Wait()
	object, err := reader.Get(context.Background(), secret(name))
	if err != nil {
		return cmp.Or(string(sources.ReasonOf(err)), "error")
	}
	return object.Annotations["version"]
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
