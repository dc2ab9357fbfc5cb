// Command server is the webhook that the tests on real Pods deploy. Its flags select the fault that it shows.
package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"flag"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/pkg/errors"
	reviewv1 "k8s.io/api/admission/v1"

	"github.com/cainjector/cainjector/test/pki"
)

var (
	listen     = flag.String("listen", ":8443", "the address to serve at")
	dir        = flag.String("tls", "/tls", "the directory of tls.crt and tls.key")
	reload     = flag.Bool("reload", false, "read the certificate again for each connection")
	ownCA      = flag.String("own-ca", "", "present a certificate for this host, from a CA that is made at the start")
	mesh       = flag.Bool("mesh", false, "answer as a mesh's sidecar does, unless $EXCLUDED_PORTS is set")
	firewall   = flag.Bool("firewall", false, "never answer a connection that is not from loopback")
	clientCert = flag.Bool("client-certificate", false, "demand a client certificate")
	idle       = flag.Bool("idle", false, "serve nothing")
	needsSNI   = flag.Bool("sni", false, "have no certificate for a client that names no server")
	hog        = flag.Bool("hog", false, "use 256 MiB of memory at the start")
	crash      = flag.Bool("crash", false, "exit at once")
)

// drainTime lets kube-proxy stop sending calls to a Pod that is terminating.
const drainTime = 5 * time.Second

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	if *crash {
		log.Panic("crashing, as asked")
	}
	if *hog {
		useMemory()
	}
	if !*idle {
		go func() { log.Panic(serve(ctx)) }()
	}
	<-ctx.Done()
	time.Sleep(drainTime)
}

func useMemory() {
	for held := [][]byte{}; len(held) < 256; {
		held = append(held, bytes.Repeat([]byte{1}, 1<<20))
	}
}

func serve(ctx context.Context) error {
	first, err := certificate()
	if err != nil {
		return err
	}
	config := &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		if *firewall && !netip.MustParseAddrPort(hello.Conn.RemoteAddr().String()).Addr().IsLoopback() {
			<-ctx.Done()
		}
		if *needsSNI && hello.ServerName == "" {
			return nil, errors.New("no server is named")
		}
		if *reload {
			return certificate()
		}
		return first, nil
	}}
	if *clientCert {
		config.ClientAuth = tls.RequireAnyClientCert
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /admit", closedByClient(admitting(func(*reviewv1.AdmissionRequest) {})))
	mux.HandleFunc("POST /another-uid", admitting(func(r *reviewv1.AdmissionRequest) { r.UID = "another" }))
	mux.HandleFunc("POST /slow", admitting(func(*reviewv1.AdmissionRequest) { time.Sleep(slowTime) }))
	mux.HandleFunc("POST /panic", admitting(func(*reviewv1.AdmissionRequest) { log.Panic("this object was not expected") }))
	mux.HandleFunc("POST /panic-for-users", admitting(func(r *reviewv1.AdmissionRequest) {
		if isUsers(r) {
			log.Panic("this object was not expected")
		}
	}))
	mux.HandleFunc("POST /exit-without-defaults", admitting(func(r *reviewv1.AdmissionRequest) {
		if !bytes.Contains(r.Object.Raw, []byte(`"parallelism"`)) {
			os.Exit(1)
		}
	}))
	var calls atomic.Int32
	mux.HandleFunc("POST /hog-on-twelfth", admitting(func(*reviewv1.AdmissionRequest) {
		if calls.Add(1) == 12 {
			useMemory()
		}
	}))
	mux.HandleFunc("POST /convert", convert)
	mux.HandleFunc("POST /hang", func(http.ResponseWriter, *http.Request) { <-ctx.Done() })
	server := &http.Server{Addr: *listen, Handler: mux, TLSConfig: config, ReadHeaderTimeout: time.Minute}
	server.SetKeepAlivesEnabled(false) // Each call has to verify the present certificate.
	return errors.WithStack(server.ListenAndServeTLS("", ""))
}

// closedByClient waits after its answer until the client has closed the connection. If both ends close at once, the connection
// ends in a reset. conntrack can then keep its entry for minutes, and send a later call from the same port to a Pod that is gone.
func closedByClient(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		handler(answer, r)
		maps.Copy(w.Header(), answer.Header())
		w.Header().Set("Content-Length", strconv.Itoa(answer.Body.Len()))
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w) // The client reports an answer that is cut short.
		if r.ProtoMajor == 1 && http.NewResponseController(w).Flush() == nil {
			<-r.Context().Done()
		}
	}
}

func certificate() (*tls.Certificate, error) {
	switch {
	case *ownCA != "":
		return pki.NewCA("own").Issue(*ownCA).TLS(), nil
	case *mesh && os.Getenv("EXCLUDED_PORTS") == "":
		return pki.NewCA("mesh").IssueWith("", pki.AsSPIFFE).TLS(), nil
	}
	pair, err := tls.LoadX509KeyPair(filepath.Join(*dir, "tls.crt"), filepath.Join(*dir, "tls.key"))
	return &pair, errors.WithStack(err)
}
