package status

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/pkg/injector"
)

func failingStatus(kind, name string, pods ...string) injector.Status {
	s := injector.Status{
		Kind: kind, Name: name, Source: "certificate", Reference: "opentelemetry-operator-system/opentelemetry-operator-serving-cert",
		State: injector.StateInjected, Verification: &injector.Verification{Tried: len(pods)},
		Notes: []*finding.Finding{{Reason: finding.SharedOwnership, Cause: "A note", Fix: "Nothing"}},
	}
	for _, pod := range pods {
		cause := fmt.Sprintf("Pod shop/%[1]s at %[1]s:1 has not loaded it. %s(dial tcp %[1]s:1) [webhook %[3]s]", pod, strings.Repeat("And more. ", 30), kind[:1])
		fix := "Restart it with `kubectl rollout restart -n shop deployment/" + strings.Repeat("long", 40) + "`"
		s.Verification.Servers = append(s.Verification.Servers, injector.ServerStatus{Problem: &finding.Finding{Reason: finding.ServerUntrusted, Cause: cause, Fix: fix}})
	}
	return s
}

func TestThePageForSomeoneInAnOutage(t *testing.T) {
	const long = "opentelemetry-operator-mutating-webhook-configuration"
	r := newReport(injector.Result{Statuses: []injector.Status{
		failingStatus(injector.KindMutatingWebhookConfiguration, long, "a", "b"),
		failingStatus(injector.KindValidatingWebhookConfiguration, "short", "a", "b"),
		{Kind: injector.KindAPIService, Name: "v1", State: injector.StateNothingToInject},
	}}, false, false)
	r.verified = true
	page := func(o output) string {
		var printed strings.Builder
		if err := o.print(&printed, r); err != nil {
			t.Fatal(err)
		}
		return printed.String()
	}

	terminal := page(output{verified: true, terminal: true})
	for line := range strings.Lines(terminal) {
		if isCommand := strings.HasPrefix(line, "      kubectl"); (utf8.RuneCountInString(line) > pageWidth+1) != isCommand {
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
	for _, o := range []output{{verified: true}, {verified: true, terminal: true, noHeaders: true}} {
		if got := page(o); !strings.Contains(got, "mutatingwebhookconfiguration     "+long+"   certificate:"+r.Targets[0].Reference) {
			t.Errorf("%+v has other cells:\n%s", o, got)
		}
	}
}
