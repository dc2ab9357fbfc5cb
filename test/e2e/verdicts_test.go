package e2e

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/pkg/injector"
	"github.com/cainjector/cainjector/pkg/sources"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/internal/process"
	"github.com/cainjector/cainjector/test/internal/webhook"
	"github.com/cainjector/cainjector/test/pki"
)

// externalName returns a Service for localhost, and a configuration of one entry that calls a server through it.
func (s *suite) externalName(server *webhook.Server, ca *pki.Pair) *admissionv1.ValidatingWebhookConfiguration {
	s.Helper()
	service := fixture.Service(s.name, "hook")
	service.Spec = corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "localhost"}
	s.create(service)
	target := fixture.Holding(fixture.Calling(fixture.Guard(s.name, "", nil), service), ca.PEM())
	target.Webhooks[0].ClientConfig.Service.Port, target.Webhooks[0].ClientConfig.Service.Path = new(server.Port()), new("/admit")
	return target
}

func TestFalseAlarmsAndFalseAllClears(t *testing.T) {
	s := newSuite(t, nil)
	ca := pki.NewCA("ca")
	serve := func(s *suite, serving *pki.Pair) *webhook.Server {
		server := webhook.Start(serving)
		s.Cleanup(server.Close)
		return server
	}

	s.step("a healthy short-lived certificate is not due, unless its issuer is", func(s *suite) {
		server := serve(s, ca.IssueWith("127.0.0.1", pki.Between(-time.Hour, 7*24*time.Hour)))
		s.create(fixture.Holding(fixture.Guard(s.name, server.URL+"/admit", nil), ca.PEM()))
		s.expectAll("the table", s.status(0, "--all", "--verify").stdout, "not-due")
		s.expectAll("the JSON", s.status(0, "--all", "--verify", "-o", "json").stdout, `"failsAt"`)

		middle := ca.IssueWith("middle", pki.AsCA, pki.Between(-300*24*time.Hour, 3*24*time.Hour+30*time.Minute))
		server.Present(middle.IssueWith("127.0.0.1", pki.Between(-time.Hour, 23*time.Hour)).Sending(middle))
		s.expectAll("the table", s.status(0, "--all", "--verify").stdout, " 3d\n", "1 will fail")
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

	s.step("what nothing calls is a note", func(s *suite) {
		unused := fixture.Calling(fixture.Validating(s.name, nil), fixture.Service(s.name, "absent"))
		unused.Webhooks[0].Rules, unused.Webhooks[1].Rules = nil, nil
		crd := fixture.Holding(fixture.Converting(s.name, nil), ca.PEM())
		crd.Spec.Versions = crd.Spec.Versions[:1]
		crd.Spec.Conversion.Webhook.ClientConfig.URL = nil
		crd.Spec.Conversion.Webhook.ClientConfig.Service = &apiextensionsv1.ServiceReference{Namespace: s.name, Name: "absent"}
		s.create(unused, crd)
		s.expectAll("the table", s.status(0, "-o", "wide").stdout, "Note (NotCalled)", "has no rules", "has one version")
	})

	s.step("a headless Service has its endpoints checked", func(s *suite) {
		r := s.newReplicas(ca, "a")
		s.delete(r.service)
		headless := fixture.Service(s.name, "hook")
		headless.Spec.ClusterIP = corev1.ClusterIPNone
		s.create(headless, fixture.Holding(fixture.Calling(fixture.Validating(s.name, fixture.Annotations{fixture.FromSecret: "a/b"}), headless), ca.PEM()))
		for serving, want := range map[*pki.Pair]sources.Reason{ca.Issue(r.host): finding.ServiceHeadless, pki.SelfSigned(r.host): finding.ServerUntrusted} {
			r.servers[0].Present(serving)
			got := s.verified(injector.Options{Dial: r.dial}).Servers[0]
			s.must(unless(got.Certificate != nil && got.Problem.Reason == want, "got %+v, want %s", got, want))
		}
	})

	s.step("an ExternalName Service is noted", func(s *suite) {
		s.create(s.externalName(serve(s, ca.Issue("hook."+s.name+".svc")), ca))
		s.expectAll("the table", s.status(0, "-o", "wide").stdout, "Note (ServiceExternalName)")
	})

	s.step("a URL that only a control plane reaches is not checked, and leaves the exit status alone", func(s *suite) {
		for i, url := range []string{fixture.Nowhere, "https://localhost:1/"} {
			target := fixture.Holding(fixture.Guard(s.name, url, nil), ca.PEM())
			target.Name += strconv.Itoa(i)
			s.create(target)
		}
		s.expectAll("the table", s.status(0, "--all", "--verify").stdout, "Not checked (ControlPlaneURL)", " not-checked\n", "2 targets: 2 not checked.")
	})

	s.step("a URL with a Service's name is not checked, whether or not the Service exists", func(s *suite) {
		target := fixture.Holding(fixture.Guard(s.name, "https://hook."+s.name+".svc/", nil), ca.PEM())
		target.Webhooks[0].Rules = fixture.Rules("nothing.example.com", "nothings")
		s.create(target)
		s.expectAll("the table", s.status(2, "hook."+s.name+".svc").stdout, "does not exist in this cluster")
		s.create(fixture.Service(s.name, "hook"))
		s.expectAll("the finding", s.status(2).stdout, "clientConfig.service")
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
		s.expectOutput(waiting, s.name+" .* Injected")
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
		cause := s.injectionStatuses(1, "--all")[0].Problem.Cause
		s.expectAll("the cause", cause, "second.example.com")
		s.expectNone("the cause", cause, "first.example.com")
	})

	s.step("a rule's text is never printed as a command", func(s *suite) {
		target := fixture.Holding(fixture.Calling(fixture.Validating(s.name, nil), fixture.Service(s.name, "absent")), ca.PEM())
		target.Webhooks[0].Rules = fixture.Rules("nothing.example.com", "`kubectl delete ns prod`")
		s.create(target)
		commands := regexp.MustCompile(`(?m)^ *kubectl.*`).FindAllString(s.status(1, "--all", "--verify").stdout, -1)
		s.must(unless(len(commands) == 1 && strings.HasSuffix(commands[0], s.name), "the commands are %q", commands))
	})

	s.step("a subject's control characters reach no terminal", func(s *suite) {
		s.create(fixture.Holding(fixture.Validating(s.name, nil), pki.NewCA("a\u009b2J\u202e").PEM()))
		for _, format := range []string{"json", "yaml", "wide"} {
			s.expectNone(format, s.injection(0, "--all", "-o", format).stdout, "\u009b", "\u202e")
		}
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
