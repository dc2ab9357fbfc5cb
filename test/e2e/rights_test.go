package e2e

import (
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/pki"
)

const (
	defaultLease = "cert-manager-cainjector-leader-election"

	reading     = "get list watch"
	leases      = "leases.coordination.k8s.io"
	validating  = "validatingwebhookconfigurations.admissionregistration.k8s.io"
	mutating    = "mutatingwebhookconfigurations.admissionregistration.k8s.io"
	apiServices = "apiservices.apiregistration.k8s.io"
	crds        = "customresourcedefinitions.apiextensions.k8s.io"
)

func rule(verbs, resource string, names ...string) rbacv1.PolicyRule {
	parsed := schema.ParseGroupResource(resource)
	return rbacv1.PolicyRule{Verbs: strings.Fields(verbs), APIGroups: []string{parsed.Group}, Resources: []string{parsed.Resource}, ResourceNames: names}
}

// grant gives a user rights in the whole cluster.
func (s *suite) grant(user cluster.User, rules ...rbacv1.PolicyRule) {
	s.Helper()
	name := metav1.ObjectMeta{Name: uniqueName()}
	s.create(&rbacv1.ClusterRole{ObjectMeta: name, Rules: rules}, &rbacv1.ClusterRoleBinding{
		ObjectMeta: name,
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: name.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user.Name}},
	})
}

func TestRights(t *testing.T) {
	s := newSlowSuite(t)
	s.create(fixture.CertificateCRD())

	s.step("those that cert-manager's chart gives its injector are enough", func(s *suite) {
		user := s.user()
		const writing = reading + " update patch"
		s.grant(user, rule(reading, "certificates.cert-manager.io"), rule(reading, "secrets"), rule("get create update patch", "events"),
			rule(writing, validating), rule(writing, mutating), rule(writing, apiServices), rule(writing, crds),
			rule("create", leases), rule("get update patch", leases, defaultLease))
		ca := pki.NewCA("first")
		certificate, secret := fixture.Certificate(s.name, "ca", ca.PEM())
		targets := fixture.EachKind(s.name, fixture.From(fixture.FromCertificate, certificate))
		s.create(append(targets, certificate, secret)...)

		// These are the arguments of cert-manager's Deployment.
		d := s.ready(s.launch(user, "--v=2", "--feature-gates=ServerSideApply=true"))
		next := s.rotate(secret)
		for _, target := range targets {
			s.expectBundle(target, ca, next)
			s.expectEvent(target, "CAInjected")
		}
		s.settle(targets...)
		s.must(d.Stop())
		denied := s.requests(user, func(r cluster.Request) bool { return r.Status.Code == 403 })
		s.must(unless(len(denied) == 0, "denied: %v", denied))
	})

	s.step("a forbidden lease, kind or write is explained, holds up nothing else, and recovers", func(s *suite) {
		user := s.user()
		s.grant(user, rule(reading, "secrets"), rule("create patch", "events"), rule(reading+" patch", validating), rule(reading, mutating))
		d := s.launch(user)
		s.expectUnready(d, "the lease "+s.name+"/"+defaultLease+" is forbidden")

		s.grant(user, rule("create get update", leases))
		s.ready(d)
		ca, secret, _ := s.injected()
		from := fixture.From(fixture.FromSecret, secret)
		unwatched, unwritten := fixture.APIService(s.name, from), fixture.Mutating(s.name, from)
		s.create(unwatched, unwritten)
		s.expectLog(d, "Watching targets is forbidden")
		s.expectMetric(d, 2, "cainjector_kind_watched")
		s.expectEvent(unwritten, "WriteRejected", "Grant the injector patch")

		s.grant(user, rule(reading+" patch", apiServices), rule("patch", mutating))
		s.timed("serving a kind after it was granted", func() { s.expectBundle(unwatched, ca) })
		s.expectBundle(unwritten, ca)
		s.must(unless(strings.Count(d.Log(), "Watching targets is forbidden") == 2, "each forbidden kind should be logged once"))
	})
}
