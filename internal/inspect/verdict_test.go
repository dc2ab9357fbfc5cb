package inspect

import (
	"slices"
	"testing"
	"time"

	"github.com/cainjector/cainjector/internal/finding"
)

func TestJudge(t *testing.T) {
	type findings = []*finding.Finding
	of := func(reason finding.Reason) *finding.Finding { return finding.Quote("").WithReason(reason) }
	soon, later := time.Now().Add(time.Hour), time.Now().Add(2*time.Hour)
	expiring, stale := of(finding.ServerCertificateExpiring).WithFailureAt(later), of(finding.ServerCertificateStale).WithFailureAt(soon)
	note, misspelt, excluded := of(finding.SharedOwnership), of(finding.UnknownAnnotation), of(finding.ServersExcluded)
	unseen, untrusted, refused := of(finding.ServerNotChecked), of(finding.ServerUntrusted), of(finding.SourceNotFound)
	outOfReach := of(finding.ControlPlaneURL)
	for name, c := range map[string]struct {
		given findings
		want  Verdict
	}{
		"nothing":                          {nil, Verdict{Class: InOrder}},
		"a note and a warning":             {findings{note, misspelt}, Verdict{Class: InOrder}},
		"one Pod fails, and one is unseen": {findings{unseen, untrusted}, Verdict{Class: Failing, Cause: untrusted, ExitStatus: 1}},
		"a refusal":                        {findings{unseen, refused}, Verdict{Class: NotInjected, Cause: refused, ExitStatus: 1}},
		"a Pod is unseen":                  {findings{unseen}, Verdict{Class: NotChecked, Cause: unseen, ExitStatus: 2}},
		"a URL of the control plane's":     {findings{outOfReach}, Verdict{Class: NotChecked, Cause: outOfReach}},
		"excluded":                         {findings{excluded, note}, Verdict{Class: Excluded}},
		"excluded, and refused":            {findings{excluded, refused}, Verdict{Class: NotInjected, Cause: refused, ExitStatus: 1}},
		"expiring, and misspelt":           {findings{misspelt, expiring}, Verdict{Class: WillFail, Cause: expiring, FailsAt: later}},
		"expiring, and unseen":             {findings{unseen, expiring}, Verdict{Class: WillFail, Cause: expiring, ExitStatus: 2, FailsAt: later}},
		"two forecasts":                    {findings{expiring, stale}, Verdict{Class: WillFail, Cause: expiring, FailsAt: soon}},
	} {
		got := Judge(c.given)
		if len(got.Findings) != len(c.given) {
			t.Errorf("%s: %v are left of %v", name, got.Findings, c.given)
		}
		if got.Class != c.want.Class || got.Cause != c.want.Cause || got.ExitStatus != c.want.ExitStatus || !got.FailsAt.Equal(c.want.FailsAt) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestEveryEffectHasAClass(t *testing.T) {
	for effect := finding.Suggestion; effect <= finding.CallsFail; effect++ {
		if !slices.Contains(Classes, classByEffect[effect]) {
			t.Errorf("the effect %d has none", effect)
		}
	}
}
