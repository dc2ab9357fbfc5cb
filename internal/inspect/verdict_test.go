package inspect

import (
	"testing"
	"time"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
)

func TestATargetHasOneClass(t *testing.T) {
	now := time.Now()
	of := func(reasons ...finding.Reason) (findings []*finding.Finding) {
		for _, reason := range reasons {
			findings = append(findings, finding.New(reason, "A cause"))
		}
		return findings
	}
	for name, c := range map[string]struct {
		status Status
		found  Findings
		want   Class
	}{
		"nothing":                          {want: InOrder},
		"notes and warnings":               {found: Findings{Notes: of(finding.SharedOwnership), Warnings: of(finding.MultipleSources)}, want: InOrder},
		"an unusable bundle":               {found: Findings{Problem: of(finding.BundleExpired)[0]}, want: Failing},
		"one Pod fails, and one is unseen": {found: Findings{Servers: of(finding.ServerNotChecked, finding.ServerUntrusted)}, want: Failing},
		"a refusal":                        {Status{State: plan.StateRefused}, Findings{Problem: of(finding.UnknownAnnotation)[0], Notes: of(finding.ServerCertificateStale)}, NotInjected},
		"the daemon may not read":          {Status{State: plan.StateRefused}, Findings{Problem: of(finding.SourceForbidden)[0]}, NotInjected},
		"the user may not read":            {Status{State: plan.StateUnknown}, Findings{Problem: of(finding.SourceForbidden)[0]}, NotChecked},
		"one Pod is stale, and one unseen": {found: Findings{Servers: of(finding.ServerNotChecked), Notes: of(finding.ServerCertificateStale)}, want: NotChecked},
		"the API server's path is unseen":  {found: Findings{Warnings: of(finding.APIServerPathNotChecked)}, want: NotChecked},
		"a URL of the control plane's":     {found: Findings{Notes: of(finding.ControlPlaneURL)}, want: NotChecked},
		"excluded":                         {found: Findings{Excluded: true}, want: Excluded},
		"excluded, and refused":            {Status{State: plan.StateRefused}, Findings{Excluded: true}, NotInjected},
		"a stale Pod":                      {found: Findings{Notes: of(finding.ServerCertificateStale)}, want: WillFail},
		"overdue, and ending soon":         {status: Status{Verification: &Verification{OverdueFailsAt: now.AddDate(0, 0, 29)}}, want: WillFail},
		"overdue, and ending late":         {status: Status{Verification: &Verification{OverdueFailsAt: now.AddDate(0, 0, 31)}}, want: InOrder},
	} {
		if got := WithFindings(c.status, c.found, now).Class; got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
