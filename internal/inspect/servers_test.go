package inspect

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/diagnosis"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/test/pki"
)

// forbidding is an API server that grants nothing.
type forbidding struct{}

func (forbidding) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusForbidden, Body: http.NoBody}, nil
}

func TestWhenAServerIsCheckedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, err := kube.NewClient(&rest.Config{Host: "http://127.0.0.1", Transport: forbidding{}})
		if err != nil {
			t.Fatal(err)
		}
		ca, other := pki.NewCA("ca"), pki.NewCA("other")
		good, bad := ca.Issue("127.0.0.1"), other.Issue("127.0.0.1")
		var serving *pki.Pair
		var dialled bool
		dial := func(context.Context, string, string) (net.Conn, error) {
			dialled = true
			near, far := net.Pipe()
			server := tls.Server(far, &tls.Config{Certificates: []tls.Certificate{*serving.TLS()}})
			go func() {
				defer far.Close()
				_, _ = io.Copy(io.Discard, server)
			}()
			return near, nil
		}
		checks := serverChecks{checker: diagnosis.Checker{Prober: probe.Prober{Client: client, Dial: dial}, Now: time.Now}}

		for _, step := range []struct {
			name            string
			after           time.Duration
			serving         *pki.Pair
			trusted         string
			dialled, passes bool
		}{
			{"at first", 0, good, ca.PEM(), true, true},
			{"while a pass stands", 29 * time.Second, good, ca.PEM(), false, true},
			{"after 30 s, when only the server has changed", time.Second, bad, ca.PEM(), true, false},
			{"a second after a failure", time.Second, good, ca.PEM(), true, true},
			{"as soon as the bundle changes", 0, good, other.PEM(), true, false},
		} {
			time.Sleep(step.after) // The bubble's clock is fake.
			serving, dialled = step.serving, false
			field := target.Field{Server: target.Server{URLHost: "127.0.0.1", Port: 443}, Certificates: bundle.Parse([]byte(step.trusted)).Certificates}
			var id resolve.ObjectID
			subject := verify.Target{Target: target.Target{Kind: target.BuiltinKinds()[0], Content: target.Content{Fields: []target.Field{field}}}}
			if err := checks.update(t.Context(), map[resolve.ObjectID]verify.Target{id: subject}); err != nil {
				t.Fatal(err)
			}
			if finding := checks.latest[id].report.Results[0].Finding; dialled != step.dialled || (finding == nil) != step.passes {
				t.Errorf("%s: dialled is %t, and the finding %v", step.name, dialled, finding)
			}
		}
	})
}

func TestAReviewIsSentAgainOnlyIfItFailed(t *testing.T) {
	for reply, want := range map[string]int{`{"response":{}}`: 1, "": 15} {
		synctest.Test(t, func(t *testing.T) {
			var log reviewLog
			w, sent := &target.Webhook{}, 0
			for range 600 {
				review, stands := log.recall("key")
				if !stands {
					sent++
					review = probe.Review{Key: "key", UID: uuid.NewUUID(), Reply: probe.Reply{Outcome: probe.Answered, Status: http.StatusOK, Body: []byte(reply)}}
					review.APIVersion, review.Kind = "admission.k8s.io/v1beta1", "AdmissionReview"
				}
				log = log.updated([]verify.Result{{Endpoint: probe.Endpoint{Reviews: map[*target.Webhook]probe.Review{w: review}}}})
				time.Sleep(time.Second)
			}
			if sent != want {
				t.Errorf("for the reply %q, ten minutes took %d reviews", reply, sent)
			}
		})
	}
}
