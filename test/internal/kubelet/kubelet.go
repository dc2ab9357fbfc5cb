// Package kubelet stands in for a kubelet's streaming endpoint, on loopback. It forwards ports and serves logs.
package kubelet

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
)

// Start serves until the returned server is closed. backend returns the loopback address behind a port of a Pod, or "" if
// nothing listens there. log returns a Pod's log.
func Start(backend func(pod types.NamespacedName, port string) string, log func(pod types.NamespacedName) string) *httptest.Server {
	podOf := func(r *http.Request) types.NamespacedName {
		return types.NamespacedName{Namespace: r.PathValue("namespace"), Name: r.PathValue("pod")}
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/containerLogs/{namespace}/{pod}/{container}", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, log(podOf(r)))
	})
	mux.HandleFunc("/portForward/{namespace}/{pod}", func(w http.ResponseWriter, r *http.Request) {
		if _, err := httpstream.Handshake(r, w, []string{portforward.PortForwardProtocolV1Name}); err != nil {
			return
		}
		// The client opens the error stream, and then the data stream.
		streams := make(chan httpstream.Stream, 2)
		connection := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replySent <-chan struct{}) error {
			go func() { <-replySent; streams <- stream }()
			return nil
		})
		if connection == nil {
			return
		}
		defer connection.Close()
		byType := map[string]httpstream.Stream{}
		for len(byType) < 2 {
			select {
			case stream := <-streams:
				byType[stream.Headers().Get(corev1.StreamType)] = stream
			case <-connection.CloseChan():
				return
			}
		}
		data := byType[corev1.StreamTypeData]
		forward(r.Context(), backend(podOf(r), data.Headers().Get(corev1.PortHeader)), data, byType[corev1.StreamTypeError])
		<-connection.CloseChan()
	})
	return httptest.NewTLSServer(mux)
}

func forward(ctx context.Context, address string, data, failure httpstream.Stream) {
	defer data.Close()
	defer failure.Close()
	if address == "" {
		fmt.Fprint(failure, "connection refused")
		return
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		fmt.Fprint(failure, err)
		return
	}
	go func() {
		defer conn.Close()
		_, _ = io.Copy(conn, data)
	}()
	_, _ = io.Copy(data, conn)
}
