package e2e

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/pki"
)

var withConfigMaps = "--extra-kinds=" + cluster.Path("examples", "kinds", "configmaps.yaml")

// tenantTarget creates a ConfigMap that asks for a CA.
func (s *suite) tenantTarget(name, ca string, from fixture.Annotations) *corev1.ConfigMap {
	s.Helper()
	target := fixture.ConfigMap(s.name, name, ca)
	target.Annotations, target.Labels = from, map[string]string{"cainjector.dev/inject": "true"}
	s.create(target)
	return target
}

func (s *suite) expectData(target *corev1.ConfigMap, certificates ...*pki.Pair) {
	s.Helper()
	s.eventually(func() error {
		err := s.refresh(target)
		return unless(err == nil && target.Data["ca.crt"] == pki.Bundle(certificates...), "%s holds %v (%v)", target.Name, target.Data, err)
	})
}

func TestTenants(t *testing.T) {
	whole := newSuite(t, withTrustBundles(t, "v1alpha1", 27))

	whole.step("within the limits", func(s *suite) {
		d := s.start(withConfigMaps, "--retain=0s")

		s.parallel("another namespace must consent, and its refusal reveals nothing", func(s *suite) {
			ca, secret, from := whole.on(s.T).newSource()
			target := s.tenantTarget("present", "", from)
			probe := s.tenantTarget("absent", "", fixture.Annotations{fixture.FromSecret: secret.Namespace + "/absent"})
			present, absent := s.expectEvent(target, "NamespaceNotAllowed").Message, s.expectEvent(probe, "NamespaceNotAllowed").Message
			s.must(unless(strings.NewReplacer(secret.Name, "absent", target.Name, probe.Name).Replace(present) == absent, "the refusals differ:\n%s\n%s", present, absent))

			s.annotate(secret, fixture.AllowNamespaces, s.name+"x, other")
			s.injection(1, withConfigMaps, "configmap/"+s.name+"/present")
			s.expectUntouched(target)
			s.annotate(secret, fixture.AllowNamespaces, "other, "+s.name)
			s.expectData(target, ca)
			s.annotate(secret, fixture.AllowNamespaces, "*")
			s.expectData(target, s.rotate(secret))
		})

		s.parallel("cluster-wide sources need no consent", func(s *suite) {
			ca := pki.NewCA("cluster")
			s.expectData(s.tenantTarget("server", "", fixture.Annotations{fixture.FromAPIServer: "true"}), s.serverCA())
			source := fixture.TrustBundle(s.name, ca.PEM())
			source.SetAPIVersion("certificates.k8s.io/v1alpha1")
			s.skipUnlessServed(source)
			s.create(source)
			s.expectData(s.tenantTarget("bundle", "", fixture.Annotations{fixture.FromTrustBundle: s.name}), ca)
		})

		s.parallel("an object outside the selector is not served", func(s *suite) {
			ca, _, from := s.newSource()
			unlabelled := fixture.ConfigMap(s.name, "unlabelled", "")
			unlabelled.Annotations = from
			s.create(unlabelled)
			s.expectData(s.tenantTarget("labelled", "", from), ca)
			s.expectUntouched(unlabelled)
		})

		s.parallel("a chain passes a CA on, and a ring stops", func(s *suite) {
			from := func(name string) fixture.Annotations {
				return fixture.Annotations{fixture.FromConfigMap: s.name + "/" + name}
			}
			ca, _, origin := s.newSource()
			s.tenantTarget("middle", "", origin)
			s.expectData(s.tenantTarget("end", "", from("middle")), ca)

			self := s.tenantTarget("self", pki.NewCA("self").PEM(), from("self"))
			s.expectEvent(self, "SourceCycle")
			s.expectUntouched(self)

			for name, source := range map[string]string{"a": "b", "b": "c", "c": "a"} {
				s.tenantTarget("ring-"+name, pki.NewCA(name).PEM(), from("ring-"+source))
			}
			s.expectMetric(d, 3, "cainjector_target_status", `target="ring-`, `reason="SourceCycle"`)
			s.settle(&corev1.ConfigMap{})
			writes := s.writes(d, "ring-a") + s.writes(d, "ring-b") + s.writes(d, "ring-c")
			s.must(unless(writes <= 3, "the ring drew %d writes", writes))
		})

		s.parallel("a chain that is closed into a ring is refused at every link, until it is opened", func(s *suite) {
			ca := pki.NewCA("head")
			links := []*corev1.ConfigMap{s.tenantTarget("head", ca.PEM(), nil)}
			reference := func() string { return s.name + "/" + links[len(links)-1].Name }
			for range 3 {
				link := s.tenantTarget(uniqueName(), "", fixture.Annotations{fixture.FromConfigMap: reference()})
				s.expectEvent(link, "CAInjected")
				links = append(links, link)
			}
			s.settle(links[0])

			s.annotate(links[0], fixture.FromConfigMap, reference())
			for _, link := range links {
				s.expectEvent(link, "SourceCycle")
			}

			s.annotate(links[0], fixture.FromConfigMap, "")
			next := pki.NewCA("next")
			s.update(links[0], func() { links[0].Data["ca.crt"] = next.PEM() })
			s.expectData(links[3], next)
		})
	})

	whole.step("at the limits", func(s *suite) {
		d := s.start(withConfigMaps, "--max-watches=3", "--max-watches-per-namespace=2")
		serve := func(s *suite) *corev1.ConfigMap {
			ca, _, from := s.newSource()
			target := s.tenantTarget(uniqueName(), "", from)
			s.expectData(target, ca)
			return target
		}
		first := serve(s)
		serve(s)
		ca, _, from := s.newSource()
		third := s.tenantTarget("third", "", from)
		s.expectEvent(third, "WatchLimitReached", "--max-watches-per-namespace")
		s.delete(first)
		s.expectData(third, ca)

		neighbour := whole.on(s.T)
		serve(neighbour)
		_, _, from = neighbour.newSource()
		s.expectEvent(neighbour.tenantTarget("fourth", "", from), "WatchLimitReached", "limit of 3")

		for range 3 {
			s.injected() // The cluster's own targets take the tenants' room.
		}
		s.expectMetric(d, 3, "cainjector_source_watches")
	})
}
