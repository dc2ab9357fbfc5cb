package resolve

import (
	"slices"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// withDistrustOf adds the fingerprints in an object's DistrustAnnotation to the policy. It adds a warning for each malformed
// fingerprint.
func (r Resolution) withDistrustOf(annotations map[string]string, object string) Resolution {
	for _, item := range text.SplitFingerprints(annotations[DistrustAnnotation]) {
		if fingerprint, err := bundle.ParseFingerprint(item); err == nil {
			r.Policy.Distrust = append(slices.Clip(r.Policy.Distrust), fingerprint)
		} else {
			r.Warnings = append(r.Warnings, finding.New(finding.InvalidFingerprint, object, text.Quote(item), err).
				WithCommands(finding.Command{"cainjector", "status", "-o", "wide"}))
		}
	}
	return r
}

func distrustWarnings(ca sources.CA, distrust plan.Distrust) []*finding.Finding {
	held := distrust.Among(ca.Certificates)
	if len(held) == 0 {
		return nil
	}
	return []*finding.Finding{finding.New(finding.DistrustedCAInSource, held.Describe(), ca.Origin)}
}
