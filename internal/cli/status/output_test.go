package status

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inspect"
	"github.com/cainjector/cainjector/internal/target"
)

// The cases in test/cases have the pages themselves. None of those is printed to a terminal.
func TestAPageFitsATerminal(t *testing.T) {
	const width, name = 120, "opentelemetry-operator-mutating-webhook-configuration"
	problem := finding.New(finding.ServerUntrusted).WithEvidence(strings.Repeat("and more ", 30)).
		WithCommands(finding.Kubectl("rollout", "restart", strings.Repeat("long", 40)))
	item := inspect.Item{Verdict: inspect.Judge([]*finding.Finding{problem}), Status: inspect.Status{
		Kind: target.KindMutatingWebhookConfiguration, Name: name, State: plan.StateInjected,
		Source: "certificate", Reference: "opentelemetry-operator-system/opentelemetry-operator-serving-cert",
	}}
	page := func(o output) string {
		var printed strings.Builder
		if err := o.print(&printed, report{Targets: []inspect.Item{item}}); err != nil {
			t.Fatal(err)
		}
		return printed.String()
	}

	for line := range strings.Lines(page(output{verified: true, width: width})) {
		if isCommand := strings.HasPrefix(line, "        kubectl"); (utf8.RuneCountInString(line) > width+1) != isCommand {
			t.Errorf("only the command may be wider than the page, and is never wrapped: %s", line)
		}
	}
	for _, o := range []output{{verified: true}, {verified: true, width: width, noHeaders: true}} {
		if got := page(o); !strings.Contains(got, item.Kind+"   "+name+"   certificate:"+item.Reference) {
			t.Errorf("%+v has cells that were shortened:\n%s", o, got)
		}
	}
}
