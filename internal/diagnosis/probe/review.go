package probe

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	reviewv1 "k8s.io/api/admission/v1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
)

const (
	admissionGroup, conversionGroup = "admission.k8s.io", "apiextensions.k8s.io"
	// probeName is the name of the object in a review, and of its user.
	probeName = "cainjector-probe"
)

// Review is a review that was sent to a webhook, and the reply.
type Review struct {
	metav1.TypeMeta
	UID   types.UID
	Key   ReviewKey
	Reply Reply
}

// ReviewKey stays the same until the endpoint, its certificate, or the way in which it is called changes.
type ReviewKey string

func reviewKey(e Endpoint, f target.Field) ReviewKey {
	var presented []byte
	if e.Chain != nil {
		presented = e.Chain[0].Raw
	}
	called, _ := json.Marshal(f.Webhook) // API types always encode.
	return ReviewKey(bundle.FingerprintOf(fmt.Append(f.Certificates.PEM(), e.Address, e.Pod, f.Server, presented, called)))
}

// reviewVersion returns the version that the API server would pick, or "".
func reviewVersion(w *target.Webhook) string {
	if i := slices.IndexFunc(w.ReviewVersions, func(v string) bool { return v == "v1" || v == "v1beta1" }); i >= 0 {
		return w.ReviewVersions[i]
	}
	return ""
}

// review sends an endpoint a review for each of the fields, where a call could get as far as its handler.
func (r *round) review(ctx context.Context, e Endpoint, fields []target.Field) map[*target.Webhook]Review {
	reviews := map[*target.Webhook]Review{}
	var mu sync.Mutex
	kube.InParallel(fields, func(_ int, f target.Field) {
		w, reached := f.Webhook, e.Chain != nil || e.Proxied.Outcome == Answered
		if w != nil && f.IsCalled() && w.TakesDryRun() && reviewVersion(w) != "" && reached {
			review := r.reviewThrough(ctx, e, f)
			mu.Lock()
			defer mu.Unlock()
			reviews[w] = review
		}
	})
	return reviews
}

// reviewThrough sends one review: by the API server's path where that leads to the Pod, and otherwise by our own.
func (r *round) reviewThrough(ctx context.Context, e Endpoint, f target.Field) Review {
	w, key := f.Webhook, reviewKey(e, f)
	if r.Recall != nil {
		if review, stands := r.Recall(key); stands {
			return review
		}
	}
	review, body := r.newReview(ctx, w, f.Server.Service.Namespace)
	review.Key = key
	uri := w.Path + "?timeout=" + strconv.Itoa(int(w.Timeout.Seconds())) + "s"
	if e.Pod.Name != "" && (e.Proxied.Outcome == Answered || e.Proxied.Outcome == Silent) {
		review.Reply = r.sendThroughProxy(ctx, e, uri, body, w.Timeout)
		// pods/proxy names no host, by which a server may route.
		misrouted := review.Reply.Status == http.StatusNotFound || review.Reply.Status == http.StatusMisdirectedRequest
		if e.Chain == nil || !misrouted && !review.Reply.Outcome.IsUnsent() {
			return review
		}
	}
	review.Reply = r.sendDirectly(ctx, e, trusting(f), f.Server, uri, body, w.Timeout)
	return review
}

// trusting returns the TLS settings with which the API server calls through a field.
func trusting(f target.Field) *tls.Config {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if !f.Empty {
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM(f.Certificates.PEM())
	}
	return config
}

// newReview makes a review that holds nothing of the user's or of the cluster's. Both versions have the same form.
func (r *round) newReview(ctx context.Context, w *target.Webhook, namespace string) (Review, []byte) {
	review := Review{UID: uuid.NewUUID()}
	var body []byte
	if w.Conversion != nil {
		review.TypeMeta = metav1.TypeMeta{APIVersion: conversionGroup + "/" + reviewVersion(w), Kind: "ConversionReview"}
		request := &apiextensionsv1.ConversionRequest{
			UID: review.UID, DesiredAPIVersion: w.Conversion.APIVersion, Objects: []runtime.RawExtension{},
		}
		body, _ = json.Marshal(apiextensionsv1.ConversionReview{TypeMeta: review.TypeMeta, Request: request}) // API types always encode.
	} else {
		review.TypeMeta = metav1.TypeMeta{APIVersion: admissionGroup + "/" + reviewVersion(w), Kind: "AdmissionReview"}
		request := r.admissionRequest(ctx, w.Rules[0], cmp.Or(namespace, metav1.NamespaceDefault))
		request.UID = review.UID
		body, _ = json.Marshal(reviewv1.AdmissionReview{TypeMeta: review.TypeMeta, Request: request})
	}
	return review, body
}

// admissionRequest returns a dry run that matches a rule, on an object that has only a name.
func (r *round) admissionRequest(ctx context.Context, rule admissionv1.RuleWithOperations, namespace string) *reviewv1.AdmissionRequest {
	resourceName, subresource, _ := strings.Cut(firstOr(rule.Resources, "*"), "/")
	resource := schema.GroupVersionResource{
		Group: firstOr(rule.APIGroups, ""), Version: firstOr(rule.APIVersions, ""), Resource: firstOr([]string{resourceName}, "configmaps"),
	}
	served, err := r.resources.Do(resource, func() (target.Served, error) {
		return r.Client.Discover(ctx, resource.GroupResource(), strings.Fields(resource.Version)...)
	})
	if err != nil { // A rule may name a resource that is not installed.
		resource.Version = cmp.Or(resource.Version, "v1")
		served = target.Served{GroupVersionResource: resource, Kind: "Probe", Namespaced: true}
	}
	if !served.Namespaced {
		namespace = ""
	}
	object := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: probeName}}
	object.SetGroupVersionKind(served.GroupVersionKind())
	request := &reviewv1.AdmissionRequest{
		Kind:        metav1.GroupVersionKind(served.GroupVersionKind()),
		Resource:    metav1.GroupVersionResource(served.GroupVersionResource),
		SubResource: firstOr([]string{subresource}, ""),
		Namespace:   namespace,
		Name:        probeName,
		Operation:   reviewv1.Operation(firstOr(rule.Operations, admissionv1.Create)),
		DryRun:      new(true),
	}
	request.RequestKind, request.RequestResource, request.RequestSubResource = &request.Kind, &request.Resource, request.SubResource
	request.UserInfo.Username = probeName
	if request.Operation != reviewv1.Delete {
		request.Object.Object = object
	}
	if request.Operation == reviewv1.Update || request.Operation == reviewv1.Delete {
		request.OldObject.Object = object
	}
	return request
}

// firstOr returns the first of a rule's values, or a fallback in place of a wildcard.
func firstOr[T ~string](values []T, fallback T) T {
	if len(values) == 0 || values[0] == "*" {
		return fallback
	}
	return values[0]
}
