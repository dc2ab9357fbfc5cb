package e2e

import (
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/pki"
)

func TestRepairs(t *testing.T) {
	s := newSuite(t, nil)
	d := s.start()

	for name, reset := range map[string]func(s *suite, manifest string){
		"replaced": func(s *suite, manifest string) { s.run("kubectl", "replace", "--validate=false", "-f", manifest) },
		"made afresh": func(s *suite, manifest string) {
			s.run("kubectl", "replace", "--validate=false", "--force", "-f", manifest)
		},
	} {
		s.parallel("a target that is "+name+" during an overlap keeps the old CA", func(s *suite) {
			first, secret, target := s.injected()
			second := s.rotate(secret)
			s.expectBundle(target, first, second)
			reset(s, s.file("manifest.yaml", s.manifest(fixture.Validating(target.GetName(), fixture.From(fixture.FromSecret, secret)))))
			s.expectBundle(target, first, second)
		})
	}

	s.parallel("a CA that only an older Go accepts is retired like any other", func(s *suite) {
		ca, _, from := s.newSource()
		old := pki.NegativeSerial("old")
		target := fixture.Holding(fixture.Validating(s.name, from), old)
		s.create(target)
		s.expectEvent(target, "CAInjected")
		s.must(s.refresh(target))
		s.must(unless(string(*fixture.Fields(target)[0]) == old+ca.PEM(), "it holds %s", *fixture.Fields(target)[0]))
	})

	applyPlaceholder := func(s *suite, manager string, from fixture.Annotations) client.Object {
		s.Helper()
		target := fixture.Holding(fixture.Validating(s.name, from), "\n")
		s.run("kubectl", "apply", "--server-side", "--validate=false", "--field-manager", manager, "-f", s.file("manifest.yaml", s.manifest(target)))
		return target
	}

	s.parallel("a placeholder does not block the next apply, even after a rotation", func(s *suite) {
		first, secret, from := s.newSource()
		target := applyPlaceholder(s, "helm", from)
		s.expectBundle(target, first)
		s.expectDisowned(target)
		applyPlaceholder(s, "helm", from)
		s.expectBundle(target, first)

		second := s.rotate(secret)
		s.expectBundle(target, first, second)
		s.expectDisowned(target)
		applyPlaceholder(s, "helm", from)
		s.expectBundle(target, first, second)
	})

	s.parallel("Argo CD's rule to ignore the injector goes on matching", func(s *suite) {
		first, secret, from := s.newSource()
		target := applyPlaceholder(s, "argocd-controller", from)
		s.expectBundle(target, first)
		s.expectBundle(target, first, s.rotate(secret))
		s.settle(target)
		s.must(unless(s.writes(d, s.name) == 2, "%d writes, want the injection and the rotation", s.writes(d, s.name)))
	})

	s.parallel("a withdrawal that a broken block holds up is not Injected", func(s *suite) {
		first, secret, target := s.injected()
		s.annotate(secret, fixture.Retain, "0s")
		second := pki.NewCA("second")
		s.store(secret, second.PEM()+first.PEM()[:200])
		s.expectBundle(target, first, second)
		s.expectAll("status", s.injection(1, "validatingwebhookconfiguration/"+target.GetName()).stdout, "WithdrawalBlocked", "CN=first")
		s.expectMetric(d, 1, "cainjector_target_status", `target="`+target.GetName()+`"`, `state="OutOfDate"`, `reason="WithdrawalBlocked"`)
	})
}
