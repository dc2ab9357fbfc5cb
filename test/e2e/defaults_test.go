package e2e

import (
	"strings"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/internal/webhook"
	"github.com/cainjector/cainjector/test/pki"
)

func TestTheShortCommand(t *testing.T) {
	s := newSlowSuite(t)
	ca := pki.NewCA("ca")
	serve := func(s *suite, serving *pki.Pair) *webhook.Server {
		server := webhook.Start(serving)
		s.Cleanup(server.Close)
		return server
	}

	s.step("it explains the error that it is handed, and gives scripts the verdict", func(s *suite) {
		sound := fixture.Holding(fixture.Guard("sound", serve(s, ca.Issue("127.0.0.1")).URL+"/admit", nil), ca.PEM())
		dead := fixture.Holding(fixture.Calling(fixture.Guard(s.name, "", nil), fixture.Service(s.name, "absent")), ca.PEM())
		dead.Webhooks[0].Name = "dead.example.com"
		s.create(sound)

		crd := fixture.Converting(s.name, nil)
		s.create(dead, crd, fixture.APIService(s.name, nil))
		var failure error
		s.eventually(func() error { failure = s.admit(s.Context()); return unless(failure != nil, "calls pass") })
		for asked, want := range map[string]string{
			failure.Error(): s.name, "absent." + s.name + ".svc": s.name, s.name + ".example.com/v1": "v1." + s.name + ".example.com",
		} {
			got := s.statuses(1, asked)
			s.must(unless(len(got) == 1 && got[0].Name == want && got[0].Class == "Failing" && got[0].Cause.Reason == finding.ServiceNotFound, "%s gives %+v", asked, got))
		}
		s.expectAll("the table", s.status(0, crd.Spec.Group+"/v2,", "Kind=Widget", "--call=false").stdout, crd.Name)

		s.must(unless(s.status(1, "--class=in-order", "-o", "name").stdout == "validatingwebhookconfiguration/sound\n", "the filter shows more"))
	})

	s.step("--wait lasts until the servers have their new certificate", func(s *suite) {
		old, secret, from := s.newSource()
		server := serve(s, old.Issue("127.0.0.1"))
		next := s.rotate(secret)
		s.create(fixture.Holding(fixture.Guard(s.name, server.URL+"/admit", from), pki.Bundle(old, next)))
		s.status(0, "--wait")
		serving, rotated := next.Issue("127.0.0.1"), s.background(s.cluster.Admin, "--until-rotated")
		s.update(secret, func() { secret.Data["tls.crt"] = []byte(serving.PEM()) })
		loaded, enough := s.background(s.cluster.Admin, "--wait"), server.Probed()+8
		s.eventually(func() error {
			return unless(server.Probed() >= enough || loaded.Exited(), "they have not checked again")
		})
		s.must(unless(!loaded.Exited() && !rotated.Exited(), "they ended with:\n%s%s", loaded.Log(), rotated.Log()))
		server.Present(serving)
		s.expectOutput(loaded, "1 in order")
		s.expectOutput(rotated, "1 in order")
	})

	s.step("with few rights it gives what they allow, and what the daemon said", func(s *suite) {
		source, _, from := s.newSource()
		target := fixture.Calling(fixture.Validating(s.name, from), fixture.Service(s.name, "absent"))
		s.create(target)
		s.start("--verify-interval=200ms")
		s.expectBundle(target, source)
		s.expectEvent(target, "ServiceNotFound")

		viewer := s.user()
		s.grant(viewer, rule("list", "events"))
		for _, rights := range [][]rbacv1.PolicyRule{nil, {rule("list", validating), rule("list", mutating), rule("list", apiServices), rule("list", crds)}} {
			s.grant(viewer, rights...)
			s.eventually(func() error {
				r := s.execute(binary(), nil, "status", "--kubeconfig", viewer.Kubeconfig)
				role := map[bool]string{true: "list validatingwebhookconfigurations.admissionregistration.k8s.io. The chart's rbac.viewRole", false: "get secrets, get services"}[rights == nil]
				return unless(r.status == 2 && strings.Contains(r.stdout, role) && strings.Contains(r.stdout, "ago, the daemon recorded the Event ServiceNotFound") &&
					strings.Contains(r.stdout, "1 not checked") && !strings.Contains(r.stdout+r.stderr, "Problem") && !strings.Contains(r.stderr, "forbidden"), "got %+v", r)
			})
		}
	})

	s.step("a lease is believed only where a tenant cannot write", func(s *suite) {
		leaked, live := pki.NewCA("leaked"), pki.NewCA("live")
		s.create(fixture.Holding(fixture.Validating(s.name, nil), leaked.PEM()))
		tenant := s.on(s.T)
		tenant.lease(time.Now(), `"sources":["secret"],"controllers":["apiservice"],"distrust":["`+live.Fingerprint()+`"]`)
		bind := func(rule rbacv1.PolicyRule) string {
			name := metav1.ObjectMeta{Name: uniqueName()}
			s.create(&rbacv1.ClusterRole{ObjectMeta: name, Rules: []rbacv1.PolicyRule{rule}}, &rbacv1.ClusterRoleBinding{
				ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: name.Name},
				Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: tenant.name, Name: "a"}},
			})
			return s.status(1, "--trusting", leaked.Fingerprint()).stdout
		}
		unconfirmed := bind(rule("patch", validating, "its-own"))
		s.expectAll("the proof", unconfirmed, "Ignored Lease ", tenant.name+"/")
		s.expectNone("the proof", unconfirmed, live.Fingerprint(), "is leading")
		s.expectAll("the proof", bind(rule("patch", validating)), "is leading")
	})

	s.step("an audit reads a CRD whole only when its generation is new", func(s *suite) {
		crd := fixture.Holding(fixture.Converting(s.name, nil), ca.PEM())
		s.create(crd)
		d := s.start("--audit-interval=100ms")
		count := func(match func(cluster.Request) bool) int { return len(s.requests(d.user, match)) }
		audits := func() int {
			return count(func(r cluster.Request) bool { return r.Verb == "list" && r.Object.Resource == "apiservices" })
		}
		s.expectMetric(d, float64(ca.NotAfter.Unix()), "cainjector_target_ca_expiry_timestamp_seconds")
		next := pki.NewCABetween("next", time.Now().Add(-time.Hour), time.Now().AddDate(2, 0, 0))
		s.update(crd, func() { fixture.Holding(crd, next.PEM()) })
		s.expectMetric(d, float64(next.NotAfter.Unix()), "cainjector_target_ca_expiry_timestamp_seconds")
		enough := audits() + 5
		s.eventually(func() error { return unless(audits() >= enough, "five more audits have not been made") })
		reads := count(func(r cluster.Request) bool { return r.Object.Name == crd.Name })
		s.must(unless(reads == 1 && s.metric(d, "cainjector_loop_last_round_timestamp_seconds") > 0, "it was read %d times", reads))
	})
}
