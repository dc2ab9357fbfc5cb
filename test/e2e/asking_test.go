package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/pki"
)

func TestAskingByName(t *testing.T) {
	s := newSuite(t, nil)
	ca, _, from := s.newSource()
	gone := fixture.Service(s.name, "absent")
	first, second := fixture.Calling(fixture.Validating("first", nil), gone), fixture.Calling(fixture.Validating("second", nil), gone)
	second.Webhooks[0].Name = "validate.example.com"
	s.create(fixture.Holding(first, ca.PEM()), fixture.Holding(second, ca.PEM()), fixture.Holding(fixture.Mutating("injected", from), ca.PEM()))
	names := func(s *suite, status int, args ...string) string {
		return strings.Join(strings.Fields(s.injection(status, append(args, "-o", "name")...).stdout), " ")
	}

	s.parallel("a bare name finds each target that has it", func(s *suite) {
		one, three := names(s, 0, "validate.example.com"), names(s, 0, "second.example.com")
		s.must(unless(one == "validatingwebhookconfiguration/second", "got %s", one))
		s.must(unless(len(strings.Fields(three)) == 3, "got %s", three))
		s.expectAll("the table", s.status(2, "valdiate.example.com").stderr, "Perhaps you mean validate.example.com")
	})

	s.parallel("what is left out is counted", func(s *suite) {
		s.expectAll("the summary", s.status(0, "--all=false").stdout, "Left out: 2 unannotated targets, which --all adds.\n")
		s.expectAll("the summary", s.status(0, "--all", "--verify", "--exclude=vwc/*").stdout, "--exclude left out 2 targets")
		s.expectAll("the proof", names(s, 1, "--trusting", ca.Fingerprint(), "--exclude=*/*"), "/first", "/injected")
		s.expectAll("the error", s.injection(2, "--exclude=pods/a").stderr, "--exclude: ")
	})

	s.parallel("completion offers targets, entries, contexts and namespaces", func(s *suite) {
		for line, want := range map[string]string{"val": "validate.example.com", "vwc/s": "vwc/second", "vwc f": "first", "--context t": "test", "-n kube-s": "kube-system"} {
			s.eventually(func() error { // It gives up on a slow cluster.
				offered := s.execute(binary(), []string{"KUBECONFIG=" + s.cluster.Admin.Kubeconfig}, strings.Fields("__complete status "+line)...).stdout
				return unless(slices.Contains(strings.Fields(offered), want), "%s is completed to %q", line, offered)
			})
		}
	})
}

func TestWaitingIsCheap(t *testing.T) {
	s := newSuite(t, nil)
	for _, verbs := range []string{reading, "get list"} {
		s.step("with the rights "+verbs, func(s *suite) {
			ca, secret, from := s.newSource()
			target, crd := fixture.Holding(fixture.Validating(s.name, from), ca.PEM()), fixture.Holding(fixture.Converting(s.name, from), ca.PEM())
			s.create(target, crd)
			user := s.user()
			s.grant(user, rbacv1.PolicyRule{Verbs: strings.Fields(verbs), APIGroups: []string{"*"}, Resources: []string{"*"}})
			watching := s.background(user, "-w", "--verify=false")
			s.expectOutput(watching, "2 in order")
			// status may open a watch after it prints the first table. It also asks why no injector runs when the first
			// write is due.
			reads := func(r cluster.Request) bool { return r.Verb != "watch" && r.Object.Resource != "deployments" }
			before := len(s.requests(user, reads))

			next := s.rotate(secret)
			s.expectOutput(watching, `(?m)^vwc/`+s.name+` .* OutOfDate .* WritePending$`)
			s.update(crd, func() { fixture.Holding(crd, pki.Bundle(ca, next)) })
			s.expectOutput(watching, `(?s)WritePending.*\ncrd/widgets.`+s.name+`\S+ +InOrder +Injected `)
			s.delete(target)
			s.expectOutput(watching, "Gone")
			made := s.requests(user, reads)[before:]
			s.must(unless((len(made) == 0) == (verbs == reading), "three changes took the requests %+v", made))

			columns := sets.New[int]()
			for row := range strings.Lines(watching.Log()) {
				if at := regexp.MustCompile(` (STATE|Injected|OutOfDate|Gone) +\S+\n`).FindStringIndex(row); at != nil {
					columns.Insert(at[0])
				}
			}
			s.must(unless(len(columns) == 1, "the rows do not line up:\n%s", watching.Log()))
		})
	}
}
