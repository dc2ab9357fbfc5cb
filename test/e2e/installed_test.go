package e2e

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/internal/webhook"
	"github.com/cainjector/cainjector/test/pki"
)

// command runs cainjector as the administrator with only the flags that are given, and returns all that it prints.
func (s *suite) command(want int, args ...string) string {
	s.Helper()
	r := s.execute(binary(), []string{"KUBECONFIG=" + s.cluster.Admin.Kubeconfig}, args...)
	s.must(unless(r.status == want, "%v exited with %d, want %d:\n%s%s", args, r.status, want, r.stdout, r.stderr))
	return r.stdout + r.stderr
}

// alone runs a step that leaves no Lease and no release behind, since the commands look for both in every namespace.
func (s *suite) alone(name string, test func(*suite, release)) {
	s.step(name, func(s *suite) {
		s.Cleanup(func() {
			s.must(s.cluster.DeleteAllOf(context.Background(), &coordinationv1.Lease{}, client.InNamespace(s.name)))
		})
		defer s.run("helm", "uninstall", "cainjector", "--namespace", s.name, "--ignore-not-found")
		test(s, release{s, cluster.Path("deploy", "helm")})
	})
}

const declaringConfigMaps = `extraKinds: [{resource: configmaps, fields: ['data["ca.crt"]'], encoding: pem, selector: cainjector.dev/inject=true}]`

func TestARevokedCANeverReturns(t *testing.T) {
	s := newSlowSuite(t)
	// leaking returns a target that has no bundle yet, and whose source holds a leaked CA and the next CA.
	leaking := func(s *suite) (leaked, next *pki.Pair, target client.Object) {
		leaked, secret, from := s.newSource()
		next, target = pki.NewCA("next"), fixture.Validating(s.name, from)
		s.store(secret, pki.Bundle(leaked, next))
		s.create(target)
		return leaked, next, target
	}
	revoking := func(leaked *pki.Pair) string { return fmt.Sprintf("distrust: [%q]\n", leaked.Fingerprint()) }

	s.alone("after an uninstall, the Lease stops a write and a proof", func(s *suite, r release) {
		leaked, next, target := leaking(s)
		r.install(revoking(leaked) + declaringConfigMaps)
		s.must(r.start().Stop())
		s.run("helm", "uninstall", "cainjector", "--namespace", s.name)
		s.update(target, func() { fixture.Holding(target, "") })
		holder := s.tenantTarget("holder", leaked.PEM(), nil)

		believe, ignore := "--lease-namespace="+s.name, "--ignore-lease-namespace="+s.name
		for _, args := range [][]string{{"inject"}, {"inject", "--dry-run"}, {"inject", "--lease-namespace=other"}, {"inject", "--settings-from=none"}} {
			s.expectAll("the output", s.command(1, args...), "the unconfirmed Lease "+s.name+"/cainjector revokes", believe, ignore) // RevocationUnconfirmed
		}
		s.expectUntouched(target)
		s.expectAll("the dry run", s.command(0, "inject", "--dry-run", ignore), "CN=first")
		s.command(0, "inject", believe)
		s.must(s.holds(target, next))

		proof := []string{"status", "--trusting", leaked.Fingerprint()}
		s.expectAll("the proof", s.command(2, proof...), "Not proven", believe, ignore)
		s.expectAll("the proof", s.command(1, append(proof, believe)...), holder.Name)
		s.command(0, append(proof, ignore)...)

		// A tenant could have written the same Lease, so inject removes nothing for it and prints no command that takes
		// values from it.
		s.update(target, func() { fixture.Holding(target, pki.Bundle(leaked, next)) })
		s.command(0, "inject")
		s.must(s.holds(target, leaked, next))
		page := s.command(2, "status", "--trusting", next.Fingerprint(), "--exclude=*/*")
		s.expectNone("the page", page, leaked.Fingerprint(), "CHART -n "+s.name)
	})

	s.alone("a Deployment that never ran has its revocations and its kinds", func(s *suite, r release) {
		leaked, next, target := leaking(s)
		r.install(revoking(leaked) + declaringConfigMaps)
		s.expectAll("the output", s.command(0, "inject"), "Using the settings of Deployment "+s.name+"/cainjector.")
		s.must(s.holds(target, next))
		s.expectNone("the dry run", s.command(0, "inject", "--leases=false", "--dry-run"), "added")
		s.tenantTarget("holder", leaked.PEM(), nil)
		s.expectAll("the proof", s.command(1, "status", "--trusting", leaked.Fingerprint()), "holder")
	})

	s.alone("a replica with no election, or with another Lease, reads the record and adds to it", func(s *suite, _ release) {
		leaked, next, target := leaking(s)
		for _, flags := range [][]string{
			{"--leader-elect=false", "--distrust", leaked.Fingerprint()}, {"--leader-elect=false"}, {}, {"--leader-elect=false"}, {"--leader-election-id=renamed"},
		} {
			s.update(target, func() { fixture.Holding(target, "") })
			d := s.start(flags...)
			s.must(s.holds(target, next))
			s.eventually(func() error {
				return s.refresh(&coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: defaultLease}})
			})
			s.must(d.Stop())
		}
	})

	s.alone("a replica with no election and no right to the Lease goes by its flag, and says so", func(s *suite, _ release) {
		leaked, next, target := leaking(s)
		user := s.user()
		s.grant(user, rule(reading, "secrets"), rule(reading+" patch", validating))
		d := s.launch(user, "--leader-elect=false", "--distrust", leaked.Fingerprint())
		s.expectBundle(target, next)
		s.expectLog(d, "The lease is forbidden, so only --distrust says what is revoked")
	})

	s.alone("status names the record behind failing calls, and its command lifts that", func(s *suite, r release) {
		old, secret, from := s.newSource()
		wrong := pki.NewCA("wrong")
		s.store(secret, pki.Bundle(old, wrong))
		server := webhook.Start(wrong.Issue("127.0.0.1"))
		s.Cleanup(server.Close)
		target := fixture.Guard(s.name, server.URL+"/admit", from)
		s.create(target)
		r.install("")
		r.install(revoking(wrong))
		d := r.start()
		page := s.command(1, "status")
		s.expectAll("the page", page, "has a certificate from CN=wrong", "take it out of --distrust")
		s.expectNone("the page", page, "kubectl annotate lease")

		s.run("helm", "rollback", "cainjector", "--namespace", s.name)
		s.must(d.Stop())
		r.start()
		s.eventually(func() error { return unless(s.admit(s.Context()) != nil, "calls pass") })
		s.annotate(&coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: "cainjector"}}, "cainjector.dev/lifted", wrong.Fingerprint()[:8])
		page = s.command(1, "status")
		s.expectAll("the page", page, "recorded on Lease "+s.name+"/cainjector", "has 1 item with no effect")
		s.runPrinted(regexp.MustCompile(`kubectl annotate lease .*`).FindString(page))
		s.eventually(func() error { return s.admit(s.Context()) })
	})

	s.alone("a lift by twelve digits waits for the leader that has the flag to go", func(s *suite, _ release) {
		leaked, next, target := leaking(s)
		d := s.start("--distrust", leaked.Fingerprint())
		s.annotate(&coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: defaultLease}}, "cainjector.dev/lifted", leaked.Fingerprint()[:12])
		s.expectLog(d, "will be lifted once --distrust no longer names it")
		s.injection(0, "vwc/"+s.name)
		s.must(s.holds(target, next))
		s.must(d.Stop())
		s.start()
		s.expectBundle(target, leaked, next)
	})
}

func TestInjectDoesWhatTheDaemonWould(t *testing.T) {
	s := newSuite(t, nil)
	bundles := []string{"status", "--all=false", "--verify=false"}

	s.alone("beside cert-manager's injector, with our own settings", func(s *suite, _ release) {
		ca, _, from := s.newSource()
		s.must(s.start("--ignore-namespaces=ignored", "--release-ownership=").Stop())
		s.create(&coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: defaultLease},
			Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("theirs_1"), RenewTime: &metav1.MicroTime{Time: time.Now()}, LeaseDurationSeconds: new(int32(1800))},
		})
		crd := fixture.Converting(s.name, from)
		s.create(crd, fixture.Validating(s.name, fixture.Annotations{fixture.FromSecret: "ignored/ca"}))
		r := s.inject(1)
		s.expectAll("the output", r.stdout+r.stderr, "Using the settings of Lease "+s.name+"/"+defaultLease, "SourceOutOfScope")
		s.must(s.holds(crd, ca))
		s.must(unless(slices.ContainsFunc(crd.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return e.Manager == fieldManager }), "it gave up the field"))
	})

	s.alone("with several injectors, it asks which is meant", func(s *suite, _ release) {
		_, _, from := s.newSource()
		s.must(s.start("--leader-election-id=narrow", "--namespace=other").Stop())
		s.must(s.start("--leader-election-id=wide").Stop())
		s.create(fixture.Validating(s.name, from))
		s.expectAll("the error", s.inject(2).stderr, "several injectors", "--settings-from")
		s.expectAll("the output", s.inject(1, "--settings-from="+s.name+"/narrow").stdout, "SourceOutOfScope")
		s.inject(0, "--settings-from="+s.name+"/wide")
	})

	s.alone("it copies from no Secret that the daemon may not read", func(s *suite, r release) {
		ca, secret, from := s.newSource()
		target := fixture.Validating(s.name, from)
		s.create(target)
		naming := func(name string) string {
			return fmt.Sprintf("secretAccess: {level: named, secrets: [%s/%s]}", s.name, name)
		}
		r.install(naming("other"))
		const forbidden = "cainjector may not read Secret"
		s.expectAll("the output", s.command(1, "inject"), forbidden)
		s.expectUntouched(target)
		s.expectAll("the page", s.command(1, bundles...), "SourceForbidden", forbidden)

		// A user who may not review the daemon's access learns of the missing right from the daemon's own Event.
		d := r.start()
		s.expectEvent(target, "SourceForbidden")
		reader := s.user()
		s.grant(reader, rule("get", validating), rule("get", "secrets"), rule("list", "events"), rule("list", "leases.coordination.k8s.io"), rule("list", "deployments.apps"))
		s.expectAll("the page", s.injection(1, "vwc/"+s.name, "--kubeconfig", reader.Kubeconfig).stdout,
			"the daemon recorded the Event SourceForbidden", "Whether the injector may read the sources is not known")
		s.must(d.Stop())

		r.install(naming(secret.Name))
		s.command(0, "inject")
		s.must(s.holds(target, ca))
	})

	s.alone("a Deployment whose flags cannot be read stops it", func(s *suite, r release) {
		r.install("extraArgs: [--of-a-later-release]")
		s.expectAll("the error", s.command(2, "inject"), "the settings of Deployment "+s.name+"/cainjector cannot be read", "of-a-later-release")
		s.expectAll("the page", s.command(0, bundles...), "settings are not known")
		s.command(0, "inject", "--settings-from=none")
		reader := s.user()
		s.grant(reader, rule("list", "leases.coordination.k8s.io"))
		s.expectAll("the error", s.inject(2, "--kubeconfig", reader.Kubeconfig).stderr, "may not list Deployments")
	})

	s.alone("it stops for an injector that you may not confirm", func(s *suite, r release) {
		r.install("")
		reader := s.user()
		s.grant(reader, rule("list", "leases.coordination.k8s.io"), rule("list", "deployments.apps"), rule("list", validating))
		args := []string{"inject", "vwc", "--kubeconfig", reader.Kubeconfig}
		s.expectAll("the error", s.command(2, args...), "you may not confirm it", "--lease-namespace="+s.name)
		s.expectAll("the output", s.command(0, append(args, "--lease-namespace="+s.name)...), "Using the settings of Deployment")
	})

	s.alone("the API server's CA is the cluster's, and not the kubeconfig's", func(s *suite, _ release) {
		published, target := pki.NewCA("behind a proxy"), fixture.Validating(s.name, fixture.Annotations{fixture.FromAPIServer: "true"})
		s.create(target, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "kube-root-ca.crt"}, Data: map[string]string{"ca.crt": published.PEM()}})
		writer := s.user()
		s.grant(writer, rule("get patch", validating))
		s.expectAll("the error", s.inject(2, "vwc/"+s.name, "--leases=false", "--kubeconfig", writer.Kubeconfig).stderr, "may not read ConfigMap kube-system/kube-root-ca.crt")
		s.expectUntouched(target)
		s.inject(0)
		s.must(s.holds(target, published))
		s.injection(0)
		s.injection(2, "vwc/"+s.name, "--kubeconfig", writer.Kubeconfig)
	})
}
