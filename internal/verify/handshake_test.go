package verify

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
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/internal/pki"
	"github.com/cainjector/cainjector/internal/reason"
	"github.com/cainjector/cainjector/internal/target"
)

func urlSubjects(hosts ...string) []Subject {
	s := Subject{Kind: target.BuiltinKinds()[0]}
	for _, host := range hosts {
		s.Fields = append(s.Fields, target.Field{Server: target.Server{URLHost: host, Port: 443}})
	}
	return []Subject{s, s}
}

func TestLinkLocalAddressesAreNeverDialled(t *testing.T) {
	prober := Prober{Dial: func(_ context.Context, _, address string) (net.Conn, error) {
		t.Errorf("%s was dialled", address)
		return nil, errors.New("no network")
	}}
	hosts := []string{"169.254.0.7", "fe80::7", "fe80::7%eth0", "::ffff:169.254.0.7"}
	seen := prober.Probe(t.Context(), urlSubjects(hosts...))
	for _, host := range hosts {
		if failure := seen[target.Server{URLHost: host, Port: 443}].Endpoints[0].Finding; failure.Reason != reason.ServerNotChecked {
			t.Errorf("%s: %v", host, failure)
		}
		// This is what a name meets once it has been resolved.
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
		for server, seen := range prober.Probe(t.Context(), urlSubjects(hosts...)) {
			if failure := seen.Endpoints[0].Finding; failure.Reason != reason.ServerUnreachable {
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
			if e := (Prober{}).handshake(t.Context(), Endpoint{Address: server.Listener.Addr().String()}, "hook"); len(e.Chain) != 1 || e.DemandsCertificate {
				t.Errorf("%s: %v", tls.VersionName(version), e.Finding)
			}
		}
		if server.Close(); logged.Len() > 0 {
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
		if e := (Prober{}).handshake(t.Context(), Endpoint{Address: server.Listener.Addr().String()}, "hook"); len(e.Chain) == 0 || !e.DemandsCertificate {
			t.Errorf("%s: got %+v", tls.VersionName(version), e)
		}
		server.Close()
	}
}
