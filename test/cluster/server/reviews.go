package main

import (
	"encoding/json"
	"net/http"
	"time"

	reviewv1 "k8s.io/api/admission/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// slowTime is just within a timeout of 3 s.
const slowTime = 2700 * time.Millisecond

// isUsers reports whether a request comes from a test, and is not the dry run that status sends.
func isUsers(request *reviewv1.AdmissionRequest) bool {
	return request.Name != "cainjector-dry-run"
}

// admitting returns a handler that passes each request to work and then admits it.
func admitting(work func(*reviewv1.AdmissionRequest)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var review reviewv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
			http.Error(w, "this is no review", http.StatusBadRequest)
			return
		}
		work(review.Request)
		// The warning shows a caller that the webhook was called, and not skipped.
		review.Response = &reviewv1.AdmissionResponse{UID: review.Request.UID, Allowed: true, Warnings: []string{"admitted"}}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review) // The caller notices a broken answer.
	}
}

// convert changes only the apiVersion, and fails for an object named odd.
func convert(w http.ResponseWriter, r *http.Request) {
	var review apiextensionsv1.ConversionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "this is no review", http.StatusBadRequest)
		return
	}
	review.Response = &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	for _, raw := range review.Request.Objects {
		var object unstructured.Unstructured
		if err := object.UnmarshalJSON(raw.Raw); err != nil || object.GetName() == "odd" {
			review.Response.Result = metav1.Status{Status: metav1.StatusFailure, Message: "a field is not understood"}
		}
		object.SetAPIVersion(review.Request.DesiredAPIVersion)
		review.Response.ConvertedObjects = append(review.Response.ConvertedObjects, runtime.RawExtension{Object: &object})
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review) // The caller notices a broken answer.
}
