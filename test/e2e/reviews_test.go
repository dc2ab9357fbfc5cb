package e2e

import (
	"cmp"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/pki"
)

// replies are all the ways to answer a review. In each, TYPE stands for the request's apiVersion and kind, OTHER for those of the
// other version, UID for its uid, and DONE for whatever else a sound response has.
var replies = map[string]string{
	"sound":            `{TYPE,"response":{UID,DONE}}`,
	"denied":           `{TYPE,"response":{UID,"allowed":false,"result":{"status":"Failure"}}}`,
	"no-result":        `{TYPE,"response":{UID,"allowed":true}}`,
	"no-response":      `{TYPE}`,
	"no-type":          `{"response":{UID,DONE}}`,
	"other-version":    `{OTHER,"response":{UID,DONE}}`,
	"other-kind":       `{"apiVersion":"v1","kind":"Pod","response":{UID,DONE}}`,
	"other-uid":        `{TYPE,"response":{"uid":"another",DONE}}`,
	"capitals":         `{TYPE,"Response":{UID,DONE}}`,
	"yaml":             "# YAML\n{TYPE,\"response\":{UID,DONE}}",
	"empty":            ``,
	"text":             `ok`,
	"patch":            `{TYPE,"response":{UID,DONE,"patchType":"JSONPatch","patch":"` + somePatch + `"}}`,
	"patch-alone":      `{TYPE,"response":{UID,DONE,"patch":"` + somePatch + `"}}`,
	"type-alone":       `{TYPE,"response":{UID,DONE,"patchType":"JSONPatch"}}`,
	"empty-type":       `{TYPE,"response":{UID,DONE,"patchType":"","patch":"` + somePatch + `"}}`,
	"other-type":       `{TYPE,"response":{UID,DONE,"patchType":"MergePatch","patch":"` + somePatch + `"}}`,
	"no-operation":     `{TYPE,"response":{UID,DONE,"patchType":"MergePatch","patch":"W10="}}`,
	"undecodable":      `{TYPE,"response":{UID,DONE,"patchType":"JSONPatch","patch":"e30="}}`,
	"not-base64":       `{TYPE,"response":{UID,DONE,"patchType":"JSONPatch","patch":[]}}`,
	"denied-with-junk": `{TYPE,"response":{UID,"allowed":false,"patchType":"JSONPatch","patch":"e30="}}`,
}

var somePatch = base64.StdEncoding.EncodeToString([]byte(`[{"op":"add","path":"/metadata/annotations","value":{"a":"b"}}]`))

// reply answers a review of either kind as the last part of its path says. Like most routers, it takes a final slash for another path.
func reply(w http.ResponseWriter, r *http.Request) {
	var review struct {
		metav1.TypeMeta
		Request struct {
			UID, DesiredAPIVersion string
			Objects                []map[string]any
		}
	}
	template, known := replies[r.URL.Path[1:]]
	if json.NewDecoder(r.Body).Decode(&review) != nil || !known {
		http.NotFound(w, r)
		return
	}
	for _, object := range review.Request.Objects {
		object["apiVersion"] = review.Request.DesiredAPIVersion
	}
	converted, _ := json.Marshal(review.Request.Objects)
	other, wasBeta := strings.CutSuffix(review.APIVersion, "beta1")
	if !wasBeta {
		other += "beta1"
	}
	typed := func(version string) string { return fmt.Sprintf(`"apiVersion":%q,"kind":%q`, version, review.Kind) }
	w.Header().Set("Content-Type", "application/json")
	_, _ = strings.NewReplacer("TYPE", typed(review.APIVersion), "OTHER", typed(other), "UID", fmt.Sprintf(`"uid":%q`, review.Request.UID),
		"DONE", `"allowed":true,"result":{"status":"Success"},"convertedObjects":`+string(converted)).WriteString(w, template)
}

// TestReviewsMatchTheAPIServer sends every reply, for each kind and version of review, to a real API server and to us.
func TestReviewsMatchTheAPIServer(t *testing.T) {
	s := newSuite(t, nil)
	ca := pki.NewCA("ca")
	server := httptest.NewUnstartedServer(http.HandlerFunc(reply))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{*ca.Issue("127.0.0.1").TLS()}}
	server.StartTLS()
	s.Cleanup(server.Close)

	// calls has, for the name of each target, a request that makes the API server call it.
	calls, objects := map[string]func() error{}, dynamic.NewForConfigOrDie(s.cluster.Admin.Config)
	for _, path := range append(slices.Collect(maps.Keys(replies)), "sound/", "absent") {
		for _, version := range []string{"v1", "v1beta1"} {
			name, url := strings.Replace(path, "/", "-slash", 1)+"-"+version, server.URL+"/"+path
			for _, kind := range []string{"validating", "mutating"} {
				guard := fixture.Holding(fixture.Guard(s.name, url, nil), ca.PEM())
				own := map[string]string{"case": kind + "-" + name}
				entry := &guard.Webhooks[0]
				guard.Name, entry.Name, entry.AdmissionReviewVersions = own["case"], own["case"]+".example.com", []string{"v9", version}
				entry.ObjectSelector = &metav1.LabelSelector{MatchLabels: own}
				var target client.Object = guard
				if kind == "mutating" {
					data, err := json.Marshal(guard)
					target = &admissionv1.MutatingWebhookConfiguration{}
					s.must(cmp.Or(err, json.Unmarshal(data, target)))
				}
				s.must(s.cluster.Create(s.Context(), target))
				calls[guard.Name] = func() error {
					return s.cluster.Create(s.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: "a", Labels: own}}, client.DryRunAll)
				}
			}
			if strings.Contains(replies[path], "patch") { // A conversion has none.
				continue
			}
			crd := fixture.Holding(fixture.Converting(name, nil), ca.PEM())
			crd.Spec.Conversion.Webhook.ClientConfig.URL, crd.Spec.Conversion.Webhook.ConversionReviewVersions = &url, []string{version}
			s.must(s.cluster.Create(s.Context(), crd))
			calls[crd.Name] = func() error {
				widgets := objects.Resource(schema.GroupVersionResource{Group: crd.Spec.Group, Version: "v2", Resource: "widgets"})
				_, err := widgets.Create(s.Context(), fixture.Object(crd.Spec.Group+"/v2", "Widget", "", "a", map[string]any{}), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
				return err
			}
		}
	}

	// Ours comes first, so that it owes nothing to the API server's counts.
	ours := s.statuses(1)
	s.must(unless(len(ours) == len(calls), "%d of %d targets were checked", len(ours), len(calls)))
	for _, status := range ours {
		s.eventually(func() error { // A configuration takes a moment to be in force, and a CRD to be served.
			err := calls[status.Name]()
			fails := err != nil && !strings.Contains(err.Error(), "denied the request")
			return unless(!apierrors.IsNotFound(err) && fails == status.CallsFail() && fails != status.OK(), "%s: a real call gives %v, and we say %s: %v", status.Name, err, status.Class, status.Cause)
		})
	}
}
