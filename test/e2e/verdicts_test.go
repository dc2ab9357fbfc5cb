package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/internal/process"
	"github.com/cainjector/cainjector/test/internal/webhook"
	"github.com/cainjector/cainjector/test/pki"
)

func TestFalseAlarmsAndFalseAllClears(t *testing.T) {
	s := newSuite(t, nil)
	ca := pki.NewCA("ca")
	serve := func(s *suite, serving *pki.Pair) *webhook.Server {
		server := webhook.Start(serving)
		s.Cleanup(server.Close)
		return server
	}

	s.step("the forecast is of an overdue issuer, and not of a short-lived certificate", func(s *suite) {

		middle := ca.IssueWith("middle", pki.AsCA, pki.Between(-300*24*time.Hour, 3*24*time.Hour+30*time.Minute))
		server := serve(s, middle.IssueWith("127.0.0.1", pki.Between(-time.Hour, 23*time.Hour)).Sending(middle))
		s.create(fixture.Holding(fixture.Guard(s.name, server.URL+"/admit", nil), ca.PEM()))
		d := s.start("--audit-interval=1h", "--verify-interval=500ms")
		s.expectMetric(d, float64(middle.NotAfter.Unix()), "cainjector_target_calls_fail_timestamp_seconds")
	})

	s.step("an audited target is read again before it is reported", func(s *suite) {
		server := serve(s, ca.Issue("127.0.0.1"))
		target := fixture.Holding(fixture.Guard(s.name, server.URL+"/admit", nil), ca.PEM())
		s.create(target)
		d := s.start("--audit-interval=1h", "--verify-interval=200ms")
		s.expectMetric(d, float64(ca.NotAfter.Unix()), "cainjector_target_ca_expiry_timestamp_seconds")
		next := pki.NewCABetween("next", time.Now().Add(-time.Hour), time.Now().AddDate(2, 0, 0))
		s.update(target, func() { fixture.Holding(target, next.PEM()) })
		server.Present(next.Issue("127.0.0.1"))
		enough := server.Probed() + 10
		s.eventually(func() error { return unless(server.Probed() >= enough, "ten checks have not been made") })
		_, err := d.Metric(s.Context(), "cainjector_target_warning")
		s.must(unless(errors.Is(err, process.ErrNoSeries), "there is a warning (%v)", err))
	})

	s.step("--wait needs its filter to match", func(s *suite) {
		waiting := s.background(s.cluster.Admin, "--wait", "-l", "app=late")
		s.eventually(func() error {
			gaveUp := s.execute(binary(), nil, "status", "--wait", "-l", "app=late", "--timeout=3s", "--kubeconfig", s.cluster.Admin.Kubeconfig)
			s.must(unless(gaveUp.status != 0, "it passed with no target"))
			return unless(gaveUp.status == 1, "it ended with %+v", gaveUp)
		})
		source, _, from := s.newSource()
		target := fixture.Holding(fixture.Validating(s.name, from), source.PEM())
		target.Labels = map[string]string{"app": "late"}
		s.create(target)
		s.expectOutput(waiting, s.name+" +InOrder")
	})

	s.step("the lease is judged by the API server's clock", func(s *suite) {
		then := time.Now().Add(-time.Hour)
		s.lease(then, `"sources":["secret"],"controllers":["apiservice"]`)
		user, p := s.proxied()
		p.Inject(func(w http.ResponseWriter, _ *http.Request) bool {
			w.Header().Set("Date", then.UTC().Format(http.TimeFormat))
			return false
		})
		s.expectAll("the first line", s.injection(0, "--kubeconfig", user.Kubeconfig).stdout, "is leading")
	})

	s.step("a newer leader neither stops status nor narrows an audit", func(s *suite) {
		s.lease(time.Now(), `"sources":["secret","vault"],"controllers":["customresourcedefinition"]`)
		s.create(fixture.APIService(s.name, nil))
		s.expectAll("the table", s.injection(1, "--all").stdout, "The leader is newer", `"vault"`, "BundleEmpty")
	})

	s.step("a finding names its entry", func(s *suite) {
		target := fixture.Holding(fixture.Calling(fixture.Validating(s.name, nil), fixture.Service(s.name, "absent")), ca.PEM())
		target.Webhooks[1].ClientConfig.CABundle = nil
		s.create(target)
		cause := s.injectionStatuses("--all")[0].Problem.Cause
		s.expectAll("the cause", cause, "second.example.com")
		s.expectNone("the cause", cause, "first.example.com")
	})

	// This comes last, since an API server that takes the bundle for invalid never finishes deleting the CRD.
	s.step("a conversion bundle of white space is judged as this API server judges it", func(s *suite) {
		crd := fixture.Holding(fixture.Converting(s.name, nil), "\n")
		s.create(crd)
		if isAtLeast(s.T, 34) {
			s.injection(0, crd.Name)
		} else {
			s.expectAll("the table", s.injection(1, crd.Name).stdout, "BundleInvalid")
		}
	})
}
