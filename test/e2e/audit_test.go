package e2e

import (
	"testing"
	"time"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/internal/webhook"
	"github.com/cainjector/cainjector/test/pki"
)

func TestAudit(t *testing.T) {
	s := newSuite(t, nil)

	ca := pki.NewCA("pasted")
	expired := pki.NewCABetween("expired", time.Now().Add(-2*time.Hour), time.Now().Add(-time.Hour))

	s.step("more CRDs than a page are all seen", func(s *suite) {
		for range 12 {
			s.create(fixture.CRD("things", uniqueName()+".example.org", "Thing", "Cluster", "v1"))
		}
		s.create(fixture.Holding(fixture.Converting(s.name, nil), expired.PEM()))
		found := s.injectionStatuses("--all")
		s.must(unless(len(found) == 1 && found[0].Cause.Reason == finding.BundleExpired, "got %+v", found))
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
