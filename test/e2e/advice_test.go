package e2e

import (
	"crypto/x509"
	"strings"
	"testing"
	"time"

	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/pki"
)

func TestAdvice(t *testing.T) {
	s := newSuite(t, withTrustBundles(t, "v1alpha1", 27))

	s.parallel("each fault of a serving certificate has its own fix", func(s *suite) {
		ca, secret, from := s.newSource()
		s.create(fixture.Holding(fixture.Validating(s.name, from), ca.PEM()))
		for want, serving := range map[string]*pki.Pair{
			"Renew it":          ca.IssueWith("127.0.0.1", pki.Between(-2*time.Hour, -time.Hour)),
			"unknown authority": (*pki.Pair)(nil).IssueWith("127.0.0.1", func(c *x509.Certificate) { c.IsCA, c.BasicConstraintsValid = true, true }),
		} {
			s.update(secret, func() { secret.Data["tls.crt"] = []byte(serving.PEM()) })
			s.expectAll("status", s.injection(0, "validatingwebhookconfiguration/"+s.name).stdout, "ServingCertificateUntrusted", want)
		}
	})

	s.parallel("intact input is not called damaged", func(s *suite) {
		ca, secret, from := s.newSource()
		s.store(secret, strings.ReplaceAll(ca.PEM(), "CERTIFICATE", "TRUSTED CERTIFICATE"))
		s.create(fixture.Validating(s.name, from))
		s.expectAll("status", s.injection(1, "validatingwebhookconfiguration/"+s.name).stdout, "TRUSTED CERTIFICATE", "openssl x509")
	})

	s.parallel("what cert-manager's injector still owns is shown", func(s *suite) {
		ca, _, from := s.newSource()
		target := fixture.Validating(s.name, from)
		s.create(target)
		s.must(s.applyAsCertManager(target, []byte(ca.PEM())))
		s.expectAll("status", s.injection(0, "validatingwebhookconfiguration/"+s.name).stdout, "CertManagerOwnership", "sideEffects")
	})

	s.parallel("someone who may not read the source is told so", func(s *suite) {
		ca, _, from := s.newSource()
		s.create(fixture.Holding(fixture.Validating(s.name, from), ca.PEM()))
		user := s.user()
		s.grant(user, rule("get", validating))
		output := s.injection(2, "validatingwebhookconfiguration/"+s.name, "--kubeconfig", user.Kubeconfig).stdout
		s.expectAll("status", output, "Unknown", "You lack the rights to get secrets", "Holds: CN=first")
		s.expectNone("status", output, "Refused", "secretAccess", "Problem")
	})

	s.parallel("a cycle shows when only one member is named", func(s *suite) {
		ca := pki.NewCA("first")
		a, b := fixture.ConfigMap(s.name, "a", ca.PEM()), fixture.ConfigMap(s.name, "b", ca.PEM())
		a.Annotations, b.Annotations = fixture.From(fixture.FromConfigMap, b), fixture.From(fixture.FromConfigMap, a)
		s.create(a, b)
		kinds := s.file("kinds.yaml", `kinds: [{resource: configmaps, fields: ['data["ca.crt"]'], encoding: pem}]`)
		s.expectAll("status", s.injection(1, "configmap/"+s.name+"/a", "--extra-kinds", kinds).stdout, "SourceCycle")
	})

	s.parallel("a ClusterTrustBundle is read at v1alpha1", func(s *suite) {
		ca := pki.NewCA("first")
		source := fixture.TrustBundle(s.name, ca.PEM())
		source.SetAPIVersion("certificates.k8s.io/v1alpha1")
		s.skipUnlessServed(source)
		s.create(source, fixture.Holding(fixture.Validating(s.name, fixture.From(fixture.FromTrustBundle, source)), ca.PEM()))
		s.injection(0, "validatingwebhookconfiguration/"+s.name)
	})
}
