package probe

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pkg/errors"
	"k8s.io/client-go/rest"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/test/pki"
)

func urls(hosts ...string) map[target.Server]ServerOptions {
	requests := map[target.Server]ServerOptions{}
	for _, host := range hosts {
		requests[target.Server{URLHost: host, Port: 443}] = ServerOptions{}
	}
	return requests
}

// proberOf returns a Prober for an API server that is never sent a request.
func proberOf(t *testing.T, apiServer string, dial func(context.Context, string, string) (net.Conn, error)) Prober {
	client, err := kube.NewClient(&rest.Config{Host: apiServer})
	if err != nil {
		t.Fatal(err)
	}
	return Prober{Client: client, Dial: dial}
}

func TestLinkLocalAddressesAreNeverDialled(t *testing.T) {
	prober := Prober{Dial: func(_ context.Context, _, address string) (net.Conn, error) {
		t.Errorf("%s was dialled", address)
		return nil, errors.New("no network")
	}}
	hosts := []string{"169.254.0.7", "fe80::7", "fe80::7%eth0", "::ffff:169.254.0.7"}
	seen := prober.Probe(t.Context(), urls(hosts...))
	for _, host := range hosts {
		if failure := seen[target.Server{URLHost: host, Port: 443}].Endpoints[0].Own; failure.Outcome != LinkLocal {
			t.Errorf("%s: %v", host, failure)
		}
		// The dialer's Control function checks the address that a name has resolved to.
		if err := prober.directDialer().Control("tcp", joinAddress(host, 443), nil); !errors.Is(err, errLinkLocal) {
			t.Errorf("a name that resolves to %s gives %v", host, err)
		}
	}
}

func TestSilentServersShareOneDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var hosts []string
		for i := range 50 {
			hosts = append(hosts, fmt.Sprint("silent", i))
		}
		var dials atomic.Int32
		prober := Prober{Dial: func(context.Context, string, string) (net.Conn, error) {
			dials.Add(1)
			conn, _ := net.Pipe()
			return conn, nil
		}}
		started := time.Now()
		for server, seen := range prober.Probe(t.Context(), urls(hosts...)) {
			if failure := seen.Endpoints[0].Own; failure.Outcome != Silent {
				t.Errorf("%s: %v", server, failure)
			}
		}
		if took := time.Since(started); took != stepTimeout || dials.Load() != 50 {
			t.Errorf("%d dials took %s on the fake clock", dials.Load(), took)
		}
	})
}

func TestAHandshakeLeavesNoTrace(t *testing.T) {
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		var logged bytes.Buffer
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") }))
		server.EnableHTTP2, server.Config.ErrorLog = true, log.New(&logged, "", 0)
		server.TLS = &tls.Config{MaxVersion: version, ClientAuth: tls.RequestClientCert, Certificates: []tls.Certificate{*pki.SelfSigned("other").TLS()}}
		server.StartTLS()
		for range 20 {
			if e := proberOf(t, "127.0.0.1", nil).handshake(t.Context(), Endpoint{Address: server.Listener.Addr().String()}, "hook"); len(e.Chain) != 1 || e.DemandsCertificate {
				t.Errorf("%s: %v", tls.VersionName(version), e.Own)
			}
		}
		server.Close()
		if logged.Len() > 0 {
			t.Errorf("%s: the server logged %s", tls.VersionName(version), &logged)
		}
	}
}

func TestAServerThatDemandsAClientCertificateHasShownItsOwn(t *testing.T) {
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		server := httptest.NewUnstartedServer(nil)
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		server.TLS = &tls.Config{MaxVersion: version, ClientAuth: tls.RequireAnyClientCert}
		server.StartTLS()
		if e := proberOf(t, "127.0.0.1", nil).handshake(t.Context(), Endpoint{Address: server.Listener.Addr().String()}, "hook"); len(e.Chain) == 0 || !e.DemandsCertificate {
			t.Errorf("%s: got %+v", tls.VersionName(version), e)
		}
		server.Close()
	}
}

func TestARemoteAPIServersLoopbackIsNotDialled(t *testing.T) {
	prober := proberOf(t, "cluster.example.com", func(_ context.Context, _, address string) (net.Conn, error) {
		t.Errorf("%s was dialled", address)
		return nil, errors.New("no network")
	})
	for server, seen := range prober.Probe(t.Context(), urls("127.0.0.1", "::1", "localhost", "0.0.0.0")) {
		if got := seen.Endpoints[0].Own; got.Outcome != RemoteLoopback {
			t.Errorf("%s: %+v", server, got)
		}
	}
}

func TestTheProxysOwnAnswersAreToldFromThePods(t *testing.T) {
	unreached := func(cause string) string { return `"message":"error trying to reach service: ` + cause + `"` }
	for _, c := range []struct {
		status int
		body   string
		want   Outcome
	}{
		{404, "404 page not found", Answered},
		{400, "no body", Answered},
		{503, "busy", Answered},
		{403, `"reason":"Forbidden","message":"User system:anonymous cannot get path \"/\""`, Answered},
		{403, `"reason":"Forbidden","message":"User a cannot get resource \"pods/proxy\""`, Forbidden},
		{404, `"reason":"NotFound","details":{"kind":"pods","name":"a"}`, NotMade},
		{400, `"reason":"BadRequest","message":"address not allowed"`, NotMade},
		{422, `"message":"ValidatingAdmissionPolicy 'a' denied request"`, NotMade},
		{500, `"message":"failed calling webhook \"guard.example.com\": connection refused"`, Intercepted},
		{400, `"message":"admission webhook \"guard.example.com\" denied the request"`, Intercepted},
		{503, unreached("dial tcp 192.0.2.1:8443: connect: connection refused"), Refused},
		{503, unreached("proxy error from 127.0.0.1:6443 while dialing 192.0.2.1:8443, code 502: 502 Bad Gateway"), Refused},
		{503, unreached("proxyconnect tcp: dial tcp 192.0.2.9:3128: connect: connection refused"), ProxyFailed},
		{503, unreached("Gateway Timeout"), ProxyFailed},
		{503, unreached("No agent available"), NoTunnel},
		{503, unreached("dial tcp 192.0.2.1:8443: i/o timeout"), Silent},
		{503, unreached("remote error: tls: certificate required"), Dropped},
		{503, unreached("something new"), Unrecognized},
	} {
		if strings.HasPrefix(c.body, `"`) {
			c.body = `{"kind":"Status",` + c.body + "}"
		}
		if got := fromProxy(Reply{Outcome: Answered, Status: c.status, Body: []byte(c.body)}).Outcome; got != c.want {
			t.Errorf("%d %s gives %d, want %d", c.status, c.body, got, c.want)
		}
	}
}

func TestOnlyA403IsBlamedOnRBAC(t *testing.T) {
	for message, want := range map[string]Outcome{"connection refused": NotMade, `pods "a" is forbidden: User cannot`: Forbidden} {
		if got := classifyFailure(notForwardedError{errors.New(message)}); got.Outcome != want {
			t.Errorf("got %+v, want %d", got, want)
		}
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	server := httptest.NewServer(http.RedirectHandler("http://127.0.0.1:1/", http.StatusFound))
	defer server.Close()
	if reply := send(t.Context(), server.Client().Transport, server.URL, time.Minute); reply.Status != http.StatusFound {
		t.Errorf("got %+v", reply)
	}
}
