// Package webhook is a TLS server on loopback for the API server to call: an admission
// webhook that allows everything, a conversion webhook, and an aggregated API.
package webhook

import (
	"crypto/tls"
	"encoding/json"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	admissionv1 "k8s.io/api/admission/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/cainjector/cainjector/test/pki"
)

// Converter is a conversion webhook for versions that have the same schema.
var Converter = review(convert)

// Discovery is an aggregated API that has no resources, for a pattern with the wildcard {group}.
var Discovery http.HandlerFunc = func(w http.ResponseWriter, r *http.Request) {
	reply(w, &metav1.APIResourceList{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: r.PathValue("group") + "/v1",
	})
}

// Server answers at /admit, /convert and /apis/GROUP/v1.
type Server struct {
	*httptest.Server
	// Admitted counts the admission calls that got through the handshake.
	Admitted atomic.Int64
	// Last is the request of the most recent admission call.
	Last atomic.Pointer[admissionv1.AdmissionRequest]

	handshakes  atomic.Int64
	certificate atomic.Pointer[tls.Certificate]
}

// Start serves with a certificate until Close.
func Start(serving *pki.Pair) *Server {
	return StartWith(serving, func(*tls.Config) {})
}

// StartWith is Start with other TLS settings.
func StartWith(serving *pki.Pair, configure func(*tls.Config)) *Server {
	s := &Server{}
	s.Present(serving)

	mux := http.NewServeMux()
	mux.HandleFunc("POST /admit", review(s.admit))
	mux.Handle("POST /convert", Converter)
	mux.Handle("GET /apis/{group}/v1", Discovery)
	s.Server = httptest.NewUnstartedServer(mux)
	s.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	s.Config.SetKeepAlivesEnabled(false) // Each call has to verify the present certificate.
	s.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		config := &tls.Config{Certificates: []tls.Certificate{*s.certificate.Load()}}
		configure(config)
		s.handshakes.Add(1)
		return config, nil
	}}
	s.StartTLS()
	return s
}

// Present changes the serving certificate.
func (s *Server) Present(serving *pki.Pair) {
	s.certificate.Store(serving.TLS())
}

// Probed counts the handshakes that led to no admission call.
func (s *Server) Probed() int64 {
	return s.handshakes.Load() - s.Admitted.Load()
}

// Port returns the port on 127.0.0.1.
func (s *Server) Port() int32 {
	address, _ := s.Listener.Addr().(*net.TCPAddr)
	return int32(address.AddrPort().Port())
}

func (s *Server) admit(review *admissionv1.AdmissionReview) {
	s.Admitted.Add(1)
	s.Last.Store(review.Request)
	review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
}

func convert(review *apiextensionsv1.ConversionReview) {
	review.Response = &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	for _, raw := range review.Request.Objects {
		object := &unstructured.Unstructured{}
		if err := object.UnmarshalJSON(raw.Raw); err != nil {
			review.Response.Result = metav1.Status{Status: metav1.StatusFailure, Message: err.Error()}
			return
		}
		object.SetAPIVersion(review.Request.DesiredAPIVersion)
		review.Response.ConvertedObjects = append(review.Response.ConvertedObjects, runtime.RawExtension{Object: object})
	}
}

func review[T any](answer func(*T)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var review T
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		answer(&review)
		reply(w, &review)
	}
}

func reply[T any](w http.ResponseWriter, body *T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body) // The caller notices a broken answer.
}
