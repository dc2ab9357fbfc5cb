package e2e

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/internal/process"
	"github.com/cainjector/cainjector/test/internal/proxy"
	"github.com/cainjector/cainjector/test/internal/webhook"
	"github.com/cainjector/cainjector/test/pki"
)

// inject runs cainjector inject as the administrator, and checks its exit status.
func (s *suite) inject(want int, args ...string) result {
	s.Helper()
	r := s.execute(binary(), []string{"KUBECONFIG=" + s.cluster.Admin.Kubeconfig}, append([]string{"inject", "--lease-namespace", s.name}, args...)...)
	s.must(unless(r.status == want, "inject %v exited with %d, want %d:\n%s%s", args, r.status, want, r.stdout, r.stderr))
	return r
}

func TestLockOut(t *testing.T) {
	s := newSuite(t, nil)
	quickLease := []string{"--leader-election-lease-duration=6s", "--leader-election-renew-deadline=4s", "--leader-election-retry-period=500ms"}
	// guarding returns an annotated webhook with an empty bundle, which refuses every write of a resource in the test's namespace.
	guarding := func(s *suite, group, resource string) (*webhook.Server, *pki.Pair, *corev1.Secret, client.Object) {
		ca, secret, from := s.newSource()
		server := webhook.Start(ca.Issue("127.0.0.1"))
		s.Cleanup(server.Close)
		target := fixture.Guard(s.name, server.URL+"/admit", from)
		target.Webhooks[0].Name, target.Webhooks[0].Rules = s.name+".example.com", fixture.Rules(group, resource)
		target.Webhooks[0].Rules[0].Operations = []admissionv1.OperationType{admissionv1.OperationAll}
		s.create(target)
		return server, ca, secret, target
	}
	lease := func(s *suite) *coordinationv1.Lease {
		return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: defaultLease}}
	}

	s.parallel("a webhook on Leases is repaired without one, at the start and under a leader", func(s *suite) {
		server, ca, secret, target := guarding(s, coordinationv1.GroupName, "leases")
		s.eventually(func() error {
			return unless(s.cluster.Create(s.Context(), lease(s), client.DryRunAll) != nil, "it is not in force yet")
		})
		d := s.confined(s.user(cluster.Almighty), append(quickLease, "--retain=0s", "--verify-interval=1s")...)
		s.expectBundle(target, ca)
		s.expectMetric(d, 1, "cainjector_leader")

		next := pki.NewCA("next")
		server.Present(next.Issue("127.0.0.1"))
		s.expectLog(d, "Lost the lease")
		s.expectMetric(d, 1, "cainjector_leaderless")
		s.expectMetric(d, 1, "cainjector_target_warning", `target="`+s.name+`"`, `reason="ServerUntrusted"`)
		s.expectEvent(target, "ServerUntrusted")
		s.store(secret, next.PEM())
		s.expectBundle(target, next)
		s.expectMetric(d, 0, "cainjector_leaderless")
		s.expectLog(d, "adding CAs without it")
	})

	s.parallel("a container takes its own Pod's lease at once", func(s *suite) {
		user := s.user(cluster.Almighty)
		for range 2 { // The lease outlasts the test's patience.
			d := s.supervise(user, racedBinary(), []string{"POD_UID=1"}, append([]string{"--kubeconfig", user.Kubeconfig, "--namespace", s.name,
				"--leader-election-namespace", s.name, "--leader-election-lease-duration=2h", "--leader-election-renew-deadline=1h"}, process.Loopback...)...)
			s.expectMetric(d, 1, "cainjector_leader")
			d.Kill()
		}
	})

	s.parallel("status says why no injector leads, and the command that it prints ends that", func(s *suite) {
		_, ca, _, target := guarding(s, "", "configmaps")
		var refusal error
		s.eventually(func() error { refusal = s.admit(s.Context()); return unless(refusal != nil, "it is not in force yet") })
		injector := newDeployment(s.name, labels.Set{"app.kubernetes.io/name": "cainjector", "app.kubernetes.io/component": "injector"})
		injector.Labels = injector.Spec.Template.Labels
		s.create(injector)
		injector.Status.Conditions = []appsv1.DeploymentCondition{{Type: appsv1.DeploymentReplicaFailure, Status: corev1.ConditionTrue, Message: refusal.Error()}}
		s.must(s.cluster.Status().Update(s.Context(), injector))

		// The Leases of other tests do not belong to this injector, so the proxy hides all Leases.
		user, p := s.proxied()
		p.Inject(proxy.When(proxy.Names("/leases"), func(w http.ResponseWriter, _ *http.Request) bool { _, err := w.Write([]byte("{}")); return err == nil }))
		name := "validatingwebhookconfiguration/" + s.name
		table := s.status(1, name, "--kubeconfig", user.Kubeconfig).stdout
		s.expectAll("the table", table, "because the webhook "+s.name+".example.com does not admit them", "\n        cainjector inject "+name+"\n")
		s.expectNone("the table", table, "will pass once")

		s.expectAll("the dry run", s.inject(0, name, "--dry-run").stdout, "(dry run); added CN=first")
		s.expectUntouched(target)
		s.expectAll("the output", s.inject(0, refusal.Error()).stdout, name+" injected; added CN=first")
		s.must(s.holds(target, ca))
		s.eventually(func() error { return s.admit(s.Context()) })
	})

	s.parallel("inject writes each kind, and fails for what it cannot", func(s *suite) {
		ca, _, from := s.newSource()
		targets := fixture.EachKind(s.name, from)
		s.create(append(targets, fixture.Validating(s.name+"-plain", nil), fixture.Validating(s.name+"-broken", fixture.Annotations{fixture.FromSecret: s.name + "/absent"}))...)
		reader := s.user()
		s.grant(reader, rule("get", "secrets"), rule("get", validating))
		s.expectAll("the error", s.inject(2, "vwc/"+s.name, "--kubeconfig", reader.Kubeconfig).stderr, "may not list Leases")
		s.expectAll("the output", s.inject(1, "vwc/"+s.name, "--kubeconfig", reader.Kubeconfig, "--leases=false").stdout, "WriteRejected")

		s.expectAll("the output", s.inject(0, s.name, targets[2].GetName(), targets[3].GetName()).stdout, "4 of 4 targets injected")
		for _, target := range targets {
			s.must(s.holds(target, ca))
		}
		s.expectDisowned(targets[3])
		s.expectAll("the output", s.inject(1, s.name+"-plain", s.name+"-broken").stdout, "NotAnnotated", "SourceNotFound")
		s.expectAll("the error", s.inject(2, "vwc/absent").stderr, "does not exist")
	})

	s.parallel("a revocation outlives its flag, until it is lifted", func(s *suite) {
		leaked, secret, from := s.newSource()
		next, target := s.rotate(secret), fixture.Validating(s.name, from)
		s.create(target)
		s.must(s.ready(s.confined(s.user(cluster.Almighty), "--distrust", leaked.Fingerprint(), "--retain=1h")).Stop())
		s.must(s.ready(s.confined(s.user(cluster.Almighty), "--retain=1h")).Stop())

		s.store(secret, leaked.PEM())
		s.expectAll("the table", s.injection(1, "vwc/"+s.name).stdout, "CADistrusted")
		s.expectAll("the output", s.inject(1, "vwc/"+s.name).stdout, "CADistrusted")
		command := regexp.MustCompile(`helm upgrade .*`).FindString(s.status(1, "vwc/"+s.name, "--trusting", next.Fingerprint()).stdout)
		s.must(unless(strings.Contains(command, next.Fingerprint()) && strings.Contains(command, leaked.Fingerprint()), "the command is %q", command))
		d := s.ready(s.confined(s.user(cluster.Almighty)))
		s.expectEvent(target, "CADistrusted")
		s.must(s.holds(target, next))

		s.annotate(lease(s), "cainjector.dev/lifted", leaked.Fingerprint())
		s.expectBundle(target, next, leaked)
		s.expectLog(d, "A revocation has been lifted")
	})
}

// An access review is a CREATE, so a webhook on everything refuses the review too.
func TestAWebhookOnEverythingEndsNoCommand(t *testing.T) {
	s := newSuite(t, nil)
	ca, _, from := s.newSource()
	server := webhook.Start(ca.Issue("127.0.0.1"))
	s.Cleanup(server.Close)
	crd, reader := fixture.Converting(s.name, from), s.user()
	s.grant(reader, rule("get list", validating), rule("list", mutating), rule("list", crds), rule("list", apiServices), rule("get", "secrets"))
	s.create(crd)
	guard := fixture.Guard(s.name, server.URL+"/admit", from)
	guard.Webhooks[0].Name, guard.Webhooks[0].NamespaceSelector, guard.Webhooks[0].Rules = "all.example.com", nil, fixture.Rules("*", "*/*")
	guard.Webhooks[0].Rules[0].Operations = []admissionv1.OperationType{admissionv1.OperationAll}
	s.create(guard)
	s.eventually(func() error { return unless(s.admit(s.Context()) != nil, "it is not in force yet") })

	for _, user := range []cluster.User{s.cluster.Admin, reader} {
		status := s.statuses(1, "all.example.com", "--kubeconfig", user.Kubeconfig)[0]
		s.must(unless(status.CallsFail() && status.Cause.Reason == "ServerUntrusted", "%s is told %+v", user.Name, status))
	}
	injected := s.inject(0)
	s.expectAll("the output", injected.stdout+injected.stderr, "2 of 2 targets injected", `failed calling webhook "all.example.com"`)
	s.must(s.holds(crd, ca))
	s.must(s.admit(s.Context()))
}
