package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/cainjector/cainjector/pkg/injector"
	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/pki"
)

func TestStatus(t *testing.T) {
	s := newSuite(t, nil)

	s.step("it needs only read rights, reads each source once, and puts problems first", func(s *suite) {
		ca, secret, from := s.newSource()
		old := pki.NewCA("old")
		plain := fixture.Converting(uniqueName(), from)
		plain.Spec.Conversion = nil
		s.create(plain, fixture.Holding(fixture.Converting(s.name, from), ca.PEM()), fixture.Holding(fixture.APIService(s.name, from), ca.PEM()),
			fixture.Holding(fixture.Mutating("stale", from), old.PEM()),
			fixture.Validating("broken", fixture.Annotations{fixture.FromSecret: s.name + "/absent"}))
		reader := s.user()
		s.grant(reader, rule("get", "secrets"), rule("list", validating), rule("list", mutating), rule("list", apiServices), rule("get list", crds))

		var states []injector.State
		for _, status := range s.injectionStatuses("--kubeconfig", reader.Kubeconfig) {
			states = append(states, status.State)
		}
		s.must(unless(fmt.Sprint(states) == "[Refused OutOfDate Injected Injected NothingToInject]", "got %v", states))

		reads := s.requests(reader, func(r cluster.Request) bool { return r.Object.Name == secret.Name })
		s.must(unless(len(reads) == 1, "the source was read %d times", len(reads)))
		denied := s.requests(reader, func(r cluster.Request) bool { return r.Status.Code == 403 })
		s.must(unless(len(denied) == 0, "denied: %v", denied))

		s.injection(0, "apiservice/v1."+s.name+".example.com", "crd/"+plain.Name)
	})

	s.step("JSON and YAML have the documented fields", func(s *suite) {
		ca, _, from := s.newSource()
		s.create(fixture.Holding(fixture.Mutating(s.name, from), pki.NewCA("old").PEM()))
		args := []string{"mutatingwebhookconfigurations/" + s.name, "--retain=0s", "-o"}
		asJSON := s.injection(1, append(args, "json")...).stdout
		var report struct {
			OK      *bool
			Targets []map[string]json.RawMessage
		}
		s.must(json.Unmarshal([]byte(asJSON), &report))
		fields := slices.Sorted(maps.Keys(report.Targets[0]))
		want := []string{"add", "caExpiry", "cause", "certificates", "class", "drop", "exitStatus", "findings", "kind", "name", "notes", "problem", "reference", "retention", "retentionFrom", "source", "state"}
		s.must(unless(!*report.OK && slices.Equal(fields, want), "the fields are %v", fields))
		s.expectAll("add", string(report.Targets[0]["add"]), `"subject": "CN=first"`, `"fingerprint": "`+ca.Fingerprint(), `"notAfter"`)

		converted, err := yaml.JSONToYAML([]byte(asJSON))
		s.must(err)
		asYAML, err := yaml.JSONToYAML([]byte(s.injection(1, append(args, "yaml")...).stdout)) // It also reads YAML, and folds both alike.
		s.must(err)
		timeless := func(text string) string { return regexp.MustCompile(`(?m)^time: .*`).ReplaceAllString(text, "time") }
		s.must(unless(timeless(string(asYAML)) == timeless(string(converted)), "YAML and JSON differ"))
	})

	s.step("no target is 0, and a failure of the command is 2", func(s *suite) {
		s.expectAll("the output", s.injection(0, "-o", "json").stdout, `"targets": []`)
		s.expectAll("the error", s.injection(2, "--kubeconfig", s.user().Kubeconfig).stderr, "may not be read")
		s.expectAll("the error", s.injection(2, "pod/a").stderr, "enabled kinds")
	})

	s.step("--wait gives up in time, or returns when the daemon has injected", func(s *suite) {
		ca, _, from := s.newSource()
		target := fixture.Validating(s.name, from)
		s.create(target)
		name := "validatingwebhookconfiguration/" + s.name
		// On a busy machine, time can run out before the first answer. That is exit status 2, and shows nothing.
		s.eventually(func() error {
			gaveUp := s.execute(binary(), nil, "status", name, "--wait", "--timeout=5s", "--kubeconfig", s.cluster.Admin.Kubeconfig)
			s.must(unless(gaveUp.status == 1 || strings.Contains(gaveUp.stderr, "deadline"), "--wait ended with %+v", gaveUp))
			return unless(gaveUp.status == 1 && strings.Contains(gaveUp.stderr, "0 of 1 target injected"), "--wait ended with %+v", gaveUp)
		})

		waiter := s.user(cluster.Almighty)
		var waited result
		var waiting sync.WaitGroup
		waiting.Go(func() { waited = s.execute(binary(), nil, "status", name, "--wait", "--kubeconfig", waiter.Kubeconfig) })
		s.eventually(func() error {
			return unless(len(s.requests(waiter, func(r cluster.Request) bool { return r.Object.Name == s.name })) > 1, "it is not waiting yet")
		})
		s.start()
		waiting.Wait()
		s.must(unless(waited.status == 0 && waited.stderr == "", "--wait ended with %+v", waited))
		s.must(s.holds(target, ca))
	})
}

func TestMetrics(t *testing.T) {
	s := newSuite(t, nil)
	d := s.start()
	first, secret, target := s.injected()
	s.expectBundle(target, first, s.rotate(secret))

	const kind = `kind="validatingwebhookconfiguration"`
	s.expectMetric(d, 2, "cainjector_writes_total", kind, `purpose="bundle"`, `result="success"`)
	s.expectMetric(d, 1, "cainjector_injection_delay_seconds_count")
	s.expectMetric(d, 1, "cainjector_target_status", kind, `target="`+target.GetName()+`"`, `state="Injected"`, `reason=""`)
	s.expectMetric(d, 1, "cainjector_source_watches")
	s.expectMetric(d, 1, "cainjector_build_info", `version="v0.`)
	s.expectMetric(d, 0, "cainjector_conflicts_total")
	s.must(unless(s.metric(d, "controller_runtime_reconcile_total") > 0, "controller-runtime's metrics are missing"))

	s.delete(target)
	s.expectNoSeries(d, "cainjector_target_status")
	s.expectMetric(d, 0, "cainjector_source_watches")
}
