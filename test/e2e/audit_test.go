package e2e

import (
	"encoding/base64"
	"maps"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/internal/webhook"
	"github.com/cainjector/cainjector/test/pki"
)

func TestAudit(t *testing.T) {
	s := newSuite(t, nil)
	s.create(fixture.CertificateCRD())
	ca := pki.NewCA("pasted")
	expired := pki.NewCABetween("expired", time.Now().Add(-2*time.Hour), time.Now().Add(-time.Hour))
	soon := pki.NewCABetween("soon", time.Now().Add(-time.Hour), time.Now().AddDate(0, 0, 29))

	s.step("--all judges each bundle that nobody injects", func(s *suite) {
		service := fixture.Service(s.name, "absent")
		want := map[string]string{}
		for name, c := range map[string]struct{ bundle, want string }{
			"good":    {expired.PEM() + ca.PEM(), ""},
			"empty":   {"", "BundleEmpty"},
			"expired": {expired.PEM(), "BundleExpired"},
			"twice":   {base64.StdEncoding.EncodeToString([]byte(ca.PEM())), "BundleInvalid"},
			"soon":    {soon.PEM(), "BundleExpiringSoon"},
			"key":     {ca.PEM() + ca.KeyPEM(), "PrivateKeyInBundle"},
		} {
			s.create(fixture.Holding(fixture.Calling(fixture.Validating(name, nil), service), c.bundle))
			want[name] = c.want
		}
		api := fixture.APIService(s.name, nil)
		api.Spec.InsecureSkipTLSVerify = true
		crd := fixture.Holding(fixture.Converting(s.name, nil), expired.PEM())
		s.create(api, crd, fixture.Mutating("public", nil))
		for range 12 { // More than a page.
			s.create(fixture.CRD("things", uniqueName()+".example.org", "Thing", "Cluster", "v1"))
		}
		want[api.Name], want[crd.Name], want["public"] = "APIServiceUnavailable InsecureSkipTLSVerify", "BundleExpired", ""

		s.eventually(func() error {
			got := map[string]string{}
			for _, status := range s.injectionStatuses(1, "--all") {
				var reasons []string
				for _, finding := range append(status.Notes, status.Problem) {
					if finding != nil {
						reasons = append(reasons, string(finding.Reason))
					}
				}
				got[status.Name] = strings.Join(reasons, " ")
			}
			return unless(maps.Equal(got, want), "got %v, want %v", got, want)
		})
		s.expectAll("plain status", s.injection(0).stdout, "No annotated targets")
		s.expectAll("the table", s.injection(1, "--all", "validatingwebhookconfiguration/twice").stdout, "Unmanaged", "manager:e2e.test", "base64-encoded twice")
		s.injection(0, "--all", "validatingwebhookconfiguration/soon")
		s.injection(0, "--all", "validatingwebhookconfiguration/soon", "--wait")
		s.injection(1, "--all", "validatingwebhookconfiguration/soon", "--strict")
		s.expectAll("the table", s.status(1, "--all", "--verify", "validatingwebhookconfiguration/good").stdout, "ServiceNotFound")
	})

	s.step("an annotated APIService shows why it is not Available", func(s *suite) {
		source, _, from := s.newSource()
		api := fixture.Holding(fixture.APIService(s.name, from), source.PEM())
		s.create(api)
		s.eventually(func() error {
			table := s.injection(0, "--all", "apiservice/"+api.GetName()).stdout
			return unless(strings.Contains(table, "Injected") && strings.Contains(table, "The error is: ServiceNotFound"), "got %s", table)
		})
	})

	s.step("the command that adopts a target works as it is printed", func(s *suite) {
		certificate, secret := fixture.Certificate(s.name, "serving", ca.PEM())
		s.must(unstructured.SetNestedStringSlice(certificate.Object, []string{"*." + s.name + ".svc"}, "spec", "dnsNames"))
		other, _ := fixture.Certificate(s.name, "other", "")
		s.create(other, certificate, secret, fixture.Holding(fixture.Calling(fixture.Validating(s.name, nil), fixture.Service(s.name, "absent")), ca.PEM()))
		s.run("kubectl", strings.Fields(s.injectionStatuses(0, "--all")[0].Adopt)[1:]...)
		s.expectAll("the table", s.injection(0).stdout, "certificate:"+s.name+"/serving", "Injected")
	})

	s.step("the daemon's series end with their cause, and it writes nothing", func(s *suite) {
		server := webhook.Start(ca.Issue("127.0.0.1"))
		s.Cleanup(server.Close)
		target := fixture.Holding(fixture.Guard(s.name, server.URL+"/admit", nil), expired.PEM())
		s.create(target)
		d := s.start("--audit-interval=500ms", "--verify-interval=500ms")
		label := `target="` + s.name + `"`
		s.expectMetric(d, 1, "cainjector_target_warning", label, `reason="BundleExpired"`)
		s.expectMetric(d, 1, "cainjector_target_warning", label, `reason="ServerUntrusted"`)
		s.expectNoSeries(d, "cainjector_target_status")

		s.update(target, func() { fixture.Holding(target, ca.PEM()) })
		s.expectMetric(d, float64(ca.NotAfter.Unix()), "cainjector_target_ca_expiry_timestamp_seconds", label)
		s.expectNoSeries(d, "cainjector_target_warning", label)
		s.delete(target)
		s.expectNoSeries(d, "cainjector_target_ca_expiry_timestamp_seconds", label)
		sent := s.requests(d.user, func(r cluster.Request) bool { return r.Writes() || r.Object.Resource == "events" })
		s.must(unless(len(sent) == 0, "it sent %v", sent))
	})
}
