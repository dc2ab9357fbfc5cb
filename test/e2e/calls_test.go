package e2e

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/internal/webhook"
	"github.com/cainjector/cainjector/test/pki"
)

func TestAReviewIsADryRunWithNothingOfTheUsers(t *testing.T) {
	s := newSuite(t, nil)
	ca := pki.NewCA("ca")
	server := webhook.Start(ca.Issue("127.0.0.1"))
	s.Cleanup(server.Close)
	s.create(fixture.Holding(fixture.Guard(s.name, server.URL+"/admit", nil), ca.PEM()))
	s.status(0, s.name, "--call=false")
	s.must(unless(server.Admitted.Load() == 0, "--call=false sent a review"))
	s.status(0, s.name)
	got := server.Last.Load()
	s.must(unless(*got.DryRun && got.Kind.Kind == "ConfigMap" && got.Operation == "CREATE" && got.UserInfo.Username == "cainjector-probe", "got %+v", got))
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

}
