package e2e

import (
	"crypto/tls"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/internal/webhook"
	"github.com/cainjector/cainjector/test/pki"
)

// TestCallsMatchTheAPIServer compares the verdict of --call with a real admission call.
func TestCallsMatchTheAPIServer(t *testing.T) {
	s := newSuite(t, nil)
	ca := pki.NewCA("ca")
	server := webhook.Start(ca.Issue("127.0.0.1"))
	s.Cleanup(server.Close)
	guard := func(s *suite, path string) *admissionv1.ValidatingWebhookConfiguration {
		target := fixture.Holding(fixture.Guard(s.name, server.URL+path, nil), ca.PEM())
		target.Webhooks[0].Name = s.name + ".example.com"
		return target
	}

	for _, c := range []struct{ path, version, truth, word string }{
		{"/deny", "v1", "denied the request", ""},
		{"/absent", "v1", "could not find", "404 to a review at the path /absent"},
		{"/hang", "v1", "failed calling", "timeout of 2s"},
	} {
		s.parallel(c.path, func(s *suite) {
			target := guard(s, c.path)
			target.Webhooks[0].AdmissionReviewVersions = []string{"v9", c.version}
			if c.path == "/hang" {
				target.Webhooks[0].TimeoutSeconds = new(int32(2))
			}
			s.create(target)
			s.eventually(func() error {
				err := s.admit(s.Context())
				return unless(err != nil && strings.Contains(err.Error(), c.truth), "a real call gave %v", err)
			})
			s.status(0, target.Webhooks[0].Name, "--call=false")
			s.expectAll("the table", s.status(min(len(c.word), 1), target.Webhooks[0].Name).stdout, c.word)
		})
	}

	s.parallel("the review is a dry run of the first rule, with nothing of the user's", func(s *suite) {
		own := webhook.Start(ca.Issue("127.0.0.1"))
		s.Cleanup(own.Close)
		target := guard(s, "")
		target.Webhooks[0].ClientConfig.URL = new(own.URL + "/admit")
		crd := fixture.Holding(fixture.Converting(s.name, nil), ca.PEM())
		crd.Spec.Conversion.Webhook.ClientConfig.URL = new(own.URL + "/convert")
		s.create(target, crd)
		s.status(0, target.Webhooks[0].Name, crd.Name, "--call=false")
		s.must(unless(own.Admitted.Load() == 0, "--verify sent a review"))
		s.status(0, target.Webhooks[0].Name, crd.Name, "--strict")
		got := own.Last.Load()
		s.must(unless(*got.DryRun && got.Kind.Kind == "ConfigMap" && got.Operation == "CREATE" && got.UserInfo.Username == "cainjector-probe", "got %+v", got))
	})

	s.parallel("a server that demands a client certificate is not passed", func(s *suite) {
		demanding := webhook.StartWith(ca.Issue("127.0.0.1"), func(c *tls.Config) { c.ClientAuth = tls.RequireAnyClientCert })
		s.Cleanup(demanding.Close)
		s.create(fixture.Holding(fixture.Guard(s.name, demanding.URL+"/admit", nil), ca.PEM()))
		s.eventually(func() error { return unless(s.admit(s.Context()) != nil, "real calls pass") })
		s.expectAll("the table", s.status(2, s.name, "--verify").stdout, "ClientCertificateRequired")
	})
}

func TestTheAPIServersOwnCounts(t *testing.T) {
	s := newSuite(t, nil)
	ca := pki.NewCA("ca")
	server := webhook.Start(ca.Issue("127.0.0.1"))
	s.Cleanup(server.Close)
	target := fixture.Holding(fixture.Guard(s.name, server.URL+"/absent", nil), ca.PEM())
	target.Webhooks = append(target.Webhooks, target.Webhooks[0])
	target.Webhooks[0].Name, target.Webhooks[1].Name, target.Webhooks[1].FailurePolicy = "closed.example.com", "open.example.com", new(admissionv1.Ignore)
	target.Webhooks[0].ClientConfig.URL = new(fixture.Nowhere)
	crd := fixture.Converting("counted", nil)
	s.create(target, crd)

	// The alerts are tested on these series.
	fixtures, err := os.ReadFile(cluster.Path("test", "alerts", "alerts_test.yaml"))
	s.must(err)
	series := regexp.MustCompile(`apiserver_\w+\{[^}]*\}`).FindAllString(string(fixtures), -1)
	s.must(unless(len(series) == 3, "the alerts' tests have the series %v", series))
	s.eventually(func() error {
		_ = s.admit(s.Context())
		_ = s.cluster.Create(s.Context(), fixture.Object("counted.example.org/v2", "Widget", "", "a", map[string]any{}))
		// Older API servers give a failed call another code, which no alert asks for.
		page := strings.ReplaceAll(s.run("kubectl", "get", "--raw", "/metrics"), `rejection_code="400"`, `rejection_code="503"`)
		missing := slices.DeleteFunc(slices.Clone(series), func(name string) bool {
			return strings.Contains(page, name) || strings.Contains(name, "conversion") && !isAtLeast(t, 28)
		})
		return unless(len(missing) == 0, "it lacks %v among\n%s", missing, regexp.MustCompile(`(?m)^apiserver_(admission_webhook|crd_conversion_webhook).*count\{.*`).FindAllString(page, -1))
	})

	status := s.statuses(0, "open.example.com", "--call=false")[0]
	s.must(unless(len(status.Calls) == 2 && status.Calls[1].Failed > 0 && status.Calls[1].Failed == status.Calls[1].Total, "the counts are %+v", status.Calls))
	s.expectAll("the table", s.status(0, "open.example.com", "--call=false", "-o", "wide").stdout, "FAILED-CALLS", "Warning (AllCallsFailed)", "1 had failed calls")
	s.status(1, "open.example.com", "--call=false", "--strict")

	calls := webhook.Stream(s.Context(), s.admit)
	s.expectAll("the table", s.status(1, "open.example.com", "--call=false").stdout, "Problem (CallsFailing)", "while this ran")
	calls.Stop()
	s.delete(target)
	s.expectAll("the error", s.status(2, "open.example.com").stderr, "manifest files")
}

func TestAnAPIServiceGetsARealCall(t *testing.T) {
	s := newSuite(t, nil)
	ca := pki.NewCA("ca")
	server := webhook.Start(ca.Issue("hook." + s.name + ".svc"))
	s.Cleanup(server.Close)
	s.externalName(server, ca)
	api := fixture.Holding(fixture.APIService(s.name, nil), ca.PEM())
	api.Spec.Service = &apiregistrationv1.ServiceReference{Namespace: s.name, Name: "hook", Port: new(server.Port())}
	// The server has only v1 of any group.
	absent := api.DeepCopy()
	absent.Name, absent.Spec.Version = "v2."+api.Spec.Group, "v2"
	s.create(api, absent)
	s.status(0, api.Name, "--verify", "--wait")
	s.expectAll("the table", s.status(1, absent.Name, "--call=false").stdout, "ServerCallFailed", "GET /apis/"+api.Spec.Group+"/v2 fails")
}
