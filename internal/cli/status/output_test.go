package status

import (
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inspect"
	"github.com/cainjector/cainjector/internal/target"
)

var now = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

func itemNamed(name string, findings ...*finding.Finding) inspect.TargetStatus {
	verdict := inspect.Judge(findings)
	return inspect.TargetStatus{Verdict: verdict, Status: inspect.Status{
		Kind: target.KindValidatingWebhookConfiguration, Name: name, State: plan.StateInjected, Class: verdict.Class,
		Source: "certificate", Reference: "policy-system/serving-cert", Verification: &inspect.Verification{Passed: 3, Tried: 3},
	}}
}

func printed(t *testing.T, o output, items ...inspect.TargetStatus) []string {
	var page strings.Builder
	if err := o.print(&page, statusReport{Time: now, Targets: items}); err != nil {
		t.Fatal(err)
	}
	return strings.Split(page.String(), "\n")
}

// The cases in test/cases cover the output itself, but none of them prints to a terminal.
func TestTheTableFits80Columns(t *testing.T) {
	expiring := finding.New(finding.ServerCertificateExpiring, "").WithFailureAt(now.Add(20 * 24 * time.Hour))
	for name, want := range map[string]string{
		"gatekeeper-validating-webhook-configuration":             "vwc/gatekeeper-validating-webhook-configuration   WillFail   3/3       20d",
		"opentelemetry-operator-validating-webhook-conf":          "vwc/opentelemetry-operator-validating-webhook-conf  WillFail  3/3      20d",
		"opentelemetry-operator-validating-webhook-configuration": "vwc/opentelemetry-operator-validating-webhook-configuration  WillFail  20d",
		"first" + strings.Repeat("-", 100) + "last":               "vwc/first" + strings.Repeat("-", 26) + "…" + strings.Repeat("-", 30) + "last  WillFail",
	} {
		lines := printed(t, output{verified: true, width: 80}, itemNamed(name, expiring))
		if lines[1] != want || utf8.RuneCountInString(lines[0]) > 80 {
			t.Errorf("got\n%s\n%s\nwant\n%s", lines[0], lines[1], want)
		}
	}
}

func TestOnlyACommandIsWiderThanTheTerminal(t *testing.T) {
	command := finding.Kubectl("rollout", "restart", strings.Repeat("long", 40))
	for padding := range 30 {
		problem := finding.New(finding.ServerUntrusted).WithEvidence(strings.Repeat("and more ", 30)).
			WithFix("%sConvert it with `openssl x509 -inform der`, and go on", strings.Repeat("a ", padding)).WithCommands(command)
		lines := printed(t, output{verified: true, width: 80}, itemNamed("policy", problem))
		for _, line := range lines {
			if (utf8.RuneCountInString(line) > 80) != (strings.TrimSpace(line) == command.String()) {
				t.Errorf("the line is too wide, or is a broken command: %s", line)
			}
		}
		if !slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, "'openssl x509 -inform der',") }) {
			t.Errorf("the command within a sentence was broken:\n%s", strings.Join(lines, "\n"))
		}
	}
}

func TestNoHeadersKeepsItsColumnsAndRows(t *testing.T) {
	idle := itemNamed("idle")
	idle.State, idle.Verification = plan.StateNothingToInject, nil
	for i, want := range []string{
		"validatingwebhookconfiguration policy certificate:policy-system/serving-cert Injected 0 - 3/3 -",
		"validatingwebhookconfiguration idle certificate:policy-system/serving-cert NothingToInject 0 - - -",
	} {
		row := printed(t, output{verified: true, width: 80, noHeaders: true}, itemNamed("policy"), idle)[i]
		if got := strings.Join(strings.Fields(row), " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
