package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/pkg/injector"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/pki"
)

// TestRevocation follows the steps in docs/revocation.md.
func TestRevocation(t *testing.T) {
	s := newSuite(t, nil)
	s.create(fixture.CertificateCRD())
	d := s.start()
	leaked, next := pki.NewCA("leaked"), pki.NewCA("next")

	// There are 30 targets on 5 sources. The last source has only one target, which is to be refused. One target has no
	// annotation.
	var secrets []*corev1.Secret
	var targets []client.Object
	for i := range 5 {
		certificate, secret := fixture.Certificate(s.name, fmt.Sprint("leaf", i), leaked.PEM())
		s.create(certificate, secret)
		secrets = append(secrets, secret)
		for j := range []int{7, 7, 7, 7, 1}[i] {
			targets = append(targets, fixture.EachKind(uniqueName(), fixture.From(fixture.FromCertificate, certificate))[j%4])
		}
	}
	s.create(targets...)
	refused, unannotated := targets[28], fixture.Holding(fixture.Validating("pasted", nil), leaked.PEM())
	s.create(unannotated)
	s.injection(0, "--wait")
	s.annotate(secrets[4], fixture.CertificateName, "another")

	file, distrust := s.file("leaked.crt", leaked.PEM()), "--distrust="+strings.ToUpper(leaked.Fingerprint())
	expectTrusting := func(want int, words ...string) {
		s.Helper()
		var found []injector.Status
		s.eventually(func() error {
			found = s.statuses(1, "--trusting", file, distrust)
			return unless(len(found) == want, "%d objects trust it, want %d", len(found), want)
		})
		var explanations strings.Builder
		for _, status := range found {
			fmt.Fprintln(&explanations, status.Trusting)
		}
		s.expectAll("the explanations", explanations.String(), words...)
	}
	s.expectAll("the list", s.status(1, "--trusting", leaked.Fingerprint()).stdout, "because its source still does", "is not injected because of SecretMismatch", "has no annotation")

	// Three leaves are reissued, and the CA is distrusted.
	for _, secret := range secrets[:3] {
		s.store(secret, next.PEM())
	}
	s.expectMetric(d, 21, "cainjector_target_retired_cas")
	expectTrusting(30)
	s.must(d.Stop())
	s.start(distrust)
	expectTrusting(9, "no other CA to replace it", "cmctl renew")
	s.expectEvent(targets[0], "CAInjected", "dropped CN=leaked ("+leaked.Fingerprint()+")")
	s.expectEvent(refused, "CADistrusted", "SecretMismatch")
	s.must(s.holds(refused, leaked))

	s.store(secrets[3], leaked.PEM()+next.PEM())
	s.expectEvent(targets[21], "DistrustedCAInSource")
	expectTrusting(2)
	s.annotate(secrets[4], fixture.CertificateName, "leaf4")
	s.store(secrets[4], next.PEM())
	expectTrusting(1, "has no annotation")

	// Another certificate for the same key is found only from the file.
	s.update(unannotated, func() { fixture.Holding(unannotated, leaked.Renewed().PEM()) })
	s.status(0, "--trusting", leaked.Fingerprint())
	expectTrusting(1)
	s.update(unannotated, func() { fixture.Holding(unannotated, next.PEM()) })
	s.expectAll("the proof", s.status(0, "--trusting", file, "--wait", "-o", "json").stdout, `"time"`, s.cluster.Admin.Config.Host, leaked.Fingerprint())

	// An old manifest is restored, and a later rotation overlaps as usual.
	s.update(targets[1], func() { fixture.Holding(targets[1], leaked.PEM()) })
	s.expectBundle(targets[1], next)
	s.status(0, "--trusting", file)
	s.expectBundle(targets[1], next, s.rotate(secrets[0]))

	partial := s.user()
	s.grant(partial, rule("list", validating))
	s.expectAll("the error", s.status(2, "--trusting", file, "--kubeconfig", partial.Kubeconfig).stderr, "listing "+crds, "listing "+mutating)
}

func TestDistrustAnnotation(t *testing.T) {
	inBothModes(t, testDistrustAnnotation)
}

func testDistrustAnnotation(s *suite) {
	s.create(fixture.CertificateCRD())
	s.start()
	const distrust = "cainjector.dev/distrust"

	s.parallel("on a source, it works even while that is refused", func(s *suite) {
		first, secret, target := s.injected()
		second := s.rotate(secret)
		s.expectBundle(target, first, second)
		s.annotate(secret, fixture.Consent, "")
		s.expectEvent(target, "ConsentMissing")
		s.annotate(secret, distrust, first.Fingerprint()[:12]+", "+first.Fingerprint())
		s.expectBundle(target, second)
		s.expectEvent(target, "InvalidFingerprint", "this has 12")
	})

	s.parallel("on a target with no source, it is not ignored", func(s *suite) {
		leaked, other := pki.NewCA("leaked"), pki.NewCA("other")
		target := fixture.Holding(fixture.Validating(s.name, fixture.Annotations{distrust: leaked.Fingerprint()}), pki.Bundle(leaked, other))
		s.create(target)
		s.expectBundle(target, other)
		s.expectEvent(target, "InvalidReference", "names no source")
	})

	s.parallel("the retention is in plain sight", func(s *suite) {
		ca := pki.NewCA("ca")
		certificate, secret := fixture.Certificate(s.name, "leaf", ca.PEM())
		certificate.SetAnnotations(fixture.Annotations{fixture.Retain: "1h"})
		secret.Annotations[fixture.Retain] = "0s"
		target := fixture.Validating(s.name, fixture.From(fixture.FromCertificate, certificate))
		s.create(certificate, secret, target)
		s.expectEvent(target, "AnnotationOnCertificate", "secretTemplate")
		s.expectAll("the table", s.injection(0, "validatingwebhookconfiguration/"+s.name, "--wait", "-o", "wide").stdout,
			" "+s.name+"/leaf-tls ", " 0s ", "secret:"+s.name+"/leaf-tls", ca.Fingerprint(), "Note (NoOverlap)")
		s.injection(1, "validatingwebhookconfiguration/"+s.name, "--strict")
	})
}
