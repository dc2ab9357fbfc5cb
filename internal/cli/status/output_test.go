package status

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inspect"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/injector"
)

const pageWidth = 120

func failingStatus(kind, name string, pods ...string) inspect.Item {
	found := inspect.Findings{Notes: []*finding.Finding{finding.New(finding.SharedOwnership, "A note").WithFix("Nothing")}}
	for _, pod := range pods {
		found.Servers = append(found.Servers, finding.New(finding.ServerUntrusted, "has not loaded it%s", strings.Repeat(", and more", 30)).
			At(finding.Endpoint{Pod: "shop/" + pod, Address: pod + ":1"}).In([]string{kind[:1]}).WithDetail("dial tcp "+pod).
			FixedBy(finding.NewFix("Restart it", finding.Kubectl("rollout", "restart", strings.Repeat("long", 40)))))
	}
	return inspect.WithFindings(inspect.Item{
		Kind: kind, Name: name, Source: "certificate", Reference: "opentelemetry-operator-system/opentelemetry-operator-serving-cert",
		State: plan.StateInjected, Verification: &injector.Verification{Tried: len(pods)},
	}, found, time.Now())
}

func TestThePageForSomeoneInAnOutage(t *testing.T) {
	const long = "opentelemetry-operator-mutating-webhook-configuration"
	r := newReport(inspect.Report{Statuses: []inspect.Item{
		failingStatus(target.KindMutatingWebhookConfiguration, long, "a", "b"),
		failingStatus(target.KindValidatingWebhookConfiguration, "short", "a", "b"),
		{Kind: target.KindAPIService, Name: "v1", State: plan.StateNothingToInject, Class: inspect.InOrder},
	}}, false, false)
	r.verified, r.called = true, true
	page := func(o output) string {
		var printed strings.Builder
		if err := o.print(&printed, r); err != nil {
			t.Fatal(err)
		}
		return printed.String()
	}

	terminal := page(output{verified: true, width: pageWidth})
	for line := range strings.Lines(terminal) {
		if isCommand := strings.HasPrefix(line, "        kubectl"); (utf8.RuneCountInString(line) > pageWidth+1) != isCommand {
			t.Errorf("only the command may be wider than the page, and is never wrapped: %s", line)
		}
	}
	for text, want := range map[string]int{"\nmwc ": 1, "Problem (": 1, "Each of 2 Pods has not loaded": 1, "kubectl": 1, "Note (": 1, "[webhook v]": 1, "shop/b at b:1": 1} {
		if strings.Count(terminal, text) != want {
			t.Errorf("%q must appear %d times in:\n%s", text, want, terminal)
		}
	}
	if !strings.HasSuffix(terminal, "\n3 targets: 2 failing, 1 in order.\n") {
		t.Errorf("the last line is no summary:\n%s", terminal)
	}
	for _, o := range []output{{verified: true}, {verified: true, width: pageWidth, noHeaders: true}} {
		if got := page(o); !strings.Contains(got, "mutatingwebhookconfiguration     "+long+"   certificate:"+r.Targets[0].Reference) {
			t.Errorf("%+v has other cells:\n%s", o, got)
		}
	}
}
