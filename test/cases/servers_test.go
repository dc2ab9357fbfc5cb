package cases

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/pkg/errors"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimewebhook "sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/egress"
	"github.com/cainjector/cainjector/test/internal/webhook"
)

const defaultPort, metricsPort = 9443, 8443

// answered is the warning that every admission webhook returns. It shows whether a call that fails open has passed.
const answered = "the webhook has answered"

// server says how a Pod behaves. By default it is ready, and serves the certificate that it mounts on the default port.
type server struct {
	// Certificate is presented in place of the mounted certificate, until the workload is restarted.
	Certificate string `json:"certificate"`
	Port        int    `json:"port"`
	// Metrics is a server on port 8443 that serves no path of a webhook or an API. Only its Certificate is used.
	Metrics *server `json:"metrics"`
	// TLS names one of tlsHabits.
	TLS   string `json:"tls"`
	Reply reply  `json:"reply"`

	// Ended is the reason why the container of a ready Pod has just been restarted.
	Ended string `json:"ended"`
	// Status is the status of a Pod that is not ready, and Log is the Pod's log.
	Status *corev1.PodStatus `json:"status"`
	Log    string            `json:"log"`
	// Starting is for a Pod that has just started, and is not ready yet.
	Starting bool `json:"starting"`
	// JustReady is for a Pod that has only just become ready.
	JustReady bool `json:"justReady"`
	// StaleEndpoint keeps a Pod that is not ready marked as ready in its EndpointSlice.
	StaleEndpoint bool `json:"staleEndpoint"`
	// NoPods leaves the workload without Pods. Conditions are the conditions in the workload's status.
	NoPods     bool                         `json:"noPods"`
	Conditions []appsv1.DeploymentCondition `json:"conditions"`
}

// reply changes the answer to each request whose body has the text When, and whose path is Path if that is given.
type reply struct {
	When  string          `json:"when"`
	Path  string          `json:"path"`
	Delay metav1.Duration `json:"delay"`
	// Abort ends the connection.
	Abort   bool              `json:"abort"`
	Status  int               `json:"status"`
	Headers map[string]string `json:"headers"`
	// Body replaces the answer, and Merge is a JSON merge patch of it.
	Body  string          `json:"body"`
	Merge json.RawMessage `json:"merge"`
}

var tlsHabits = map[string]func(*tls.Config){
	"":                         func(*tls.Config) {},
	"1.1":                      func(c *tls.Config) { c.MinVersion, c.MaxVersion = tls.VersionTLS10, tls.VersionTLS11 },
	"needs-client-certificate": func(c *tls.Config) { c.ClientAuth = tls.RequireAnyClientCert },
	"needs-sni": func(c *tls.Config) {
		c.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			if hello.ServerName == "" {
				return nil, errors.New("no server name")
			}
			return nil, nil
		}
	},
	"hangs": func(c *tls.Config) {
		c.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			_, err := io.Copy(io.Discard, hello.Conn)
			return nil, cmp.Or(err, io.EOF)
		}
	},
}

// serverOf returns the behaviour of the first of the names that the case has a server for.
func (r *run) serverOf(names []string) server {
	for _, name := range names {
		if spec, given := r.Servers[name]; given {
			if spec.Starting {
				spec.Status = &corev1.PodStatus{Phase: corev1.PodRunning, StartTime: new(metav1.Now())}
			}
			return spec
		}
	}
	return server{}
}

// serve runs controller-runtime's webhook server until the case ends, and returns its address. mounted and restarted may be nil.
func (r *run) serve(spec server, mounted *tls.Certificate, restarted *atomic.Bool) string {
	presented := mounted
	if spec.Certificate != "" {
		presented = r.pair(spec.Certificate).TLS()
	}
	present := func(c *tls.Config) {
		c.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			if mounted != nil && restarted.Load() {
				return mounted, nil
			}
			return presented, nil
		}
	}
	address, err := cluster.FreeAddress(r.Context())
	r.must(err)
	port, err := strconv.Atoi(address.Port())
	r.must(err)
	s := runtimewebhook.NewServer(runtimewebhook.Options{Host: address.Hostname(), Port: port, TLSOpts: []func(*tls.Config){present, tlsHabits[spec.TLS]}})
	mux := http.NewServeMux()
	admit := &admission.Webhook{Handler: admission.HandlerFunc(func(context.Context, admission.Request) admission.Response {
		return admission.Allowed("").WithWarnings(answered)
	})}
	mux.Handle("/admit", admit)
	mux.Handle("/apis/{group}/v1/admit", admit)
	mux.Handle("/convert", webhook.Converter)
	mux.Handle("/apis/{group}/v1", webhook.Discovery)
	s.Register("/", spec.Reply.wrap(mux))
	go func() { _ = s.Start(r.Context()) }() // If it cannot listen, the wait below fails.
	eventually(r.T, func() error {
		conn, err := new(net.Dialer).DialContext(r.Context(), "tcp", address.Host)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	return address.Host
}

func (reply reply) wrap(handler http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor == 1 { // That is what the API server calls webhooks with.
			w.Header().Set("Connection", "close") // Each call then meets the network, and the next endpoint.
		}
		body, _ := io.ReadAll(r.Body) // The handler complains of a short one.
		r.Body = io.NopCloser(bytes.NewReader(body))
		if !bytes.Contains(body, []byte(reply.When)) || cmp.Or(reply.Path, r.URL.Path) != r.URL.Path {
			handler.ServeHTTP(w, r)
			return
		}
		if reply.Abort {
			panic(http.ErrAbortHandler)
		}
		select {
		case <-time.After(reply.Delay.Duration):
		case <-r.Context().Done():
		}
		sound := httptest.NewRecorder()
		handler.ServeHTTP(sound, r)
		answer := []byte(cmp.Or(reply.Body, sound.Body.String()))
		if merged, err := jsonpatch.MergePatch(answer, reply.Merge); err == nil {
			answer = merged
		}
		maps.Copy(w.Header(), sound.Header())
		for key, value := range reply.Headers {
			w.Header().Set(key, value)
		}
		w.WriteHeader(cmp.Or(reply.Status, sound.Code))
		_, _ = w.Write(answer) // The caller may have given up.
	}
}

// urlPort starts the server "url".
func (r *run) urlPort() string {
	_, port, _ := net.SplitHostPort(r.serve(r.Servers["url"], nil, nil))
	return port
}

// hiddenPort starts the server "url" on the API server's own loopback, at a port on which this machine has nothing.
func (r *run) hiddenPort() string {
	address := r.serve(r.Servers["url"], nil, nil)
	r.egress.Handle("127.0.0.1:1", func(int) (string, error) { return address, nil })
	return "1"
}

// blockedPort starts the server "url" at a port that the API server does not reach.
func (r *run) blockedPort() string {
	port := r.urlPort()
	r.egress.Handle("127.0.0.1:"+port, func(int) (string, error) { return "", egress.ErrRefused })
	return port
}
