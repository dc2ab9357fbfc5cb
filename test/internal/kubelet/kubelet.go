// Package kubelet stands in for a kubelet's streaming endpoint, on loopback. It forwards ports and does nothing else.
package kubelet

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
)

// Start serves until the result is closed. backend returns the loopback address behind a port of a Pod.
func Start(backend func(pod, port string) string) *httptest.Server {
	mux := http.NewServeMux()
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
		forward(r.Context(), backend(r.PathValue("pod"), data.Headers().Get(corev1.PortHeader)), data, byType[corev1.StreamTypeError])
		<-connection.CloseChan()
	})
	return httptest.NewTLSServer(mux)
}

func forward(ctx context.Context, address string, data, failure httpstream.Stream) {
	defer data.Close()
	defer failure.Close()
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
