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
			if err := checks.update(t.Context(), map[resolve.ObjectID]verify.Target{id: subject}, time.Now()); err != nil {
				t.Fatal(err)
			}
			if finding := checks.latest[id].report.Verdicts[0].Finding; dialled != step.dialled || (finding == nil) != step.passes {
				t.Errorf("%s: dialled is %t, and the finding %v", step.name, dialled, finding)
			}
		}
	})
}

func TestRealCallsForAFailingTargetBackOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, err := kube.NewClient(&rest.Config{Host: "http://127.0.0.1", Transport: forbidding{}})
		if err != nil {
			t.Fatal(err)
		}
		var checked []time.Time
		dial := func(context.Context, string, string) (net.Conn, error) {
			checked = append(checked, time.Now())
			return nil, io.EOF
		}
		checks := serverChecks{checker: diagnosis.Checker{Prober: probe.Prober{Client: client, Dial: dial}, Now: time.Now, Call: true}}
		fields := []target.Field{{Empty: true, Server: target.Server{URLHost: "127.0.0.1", Port: 443}}}
		subject := verify.Target{Target: target.Target{Kind: target.BuiltinKinds()[0], Content: target.Content{Fields: fields}}}
		for range 600 {
			if err := checks.update(t.Context(), map[resolve.ObjectID]verify.Target{{}: subject}, time.Now()); err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Second)
		}
		first, last := checked[1].Sub(checked[0]), checked[len(checked)-1].Sub(checked[len(checked)-2])
		if first != time.Second || last != 16*time.Second {
			t.Errorf("the first pause is %s, and the last %s", first, last)
		}
	})
}
