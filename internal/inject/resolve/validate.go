package resolve

import (
	"time"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/sources"
)

// validateCA says why nothing of a CA can be injected, or returns nil.
func validateCA(ca sources.CA, now time.Time) *finding.Finding {
	switch {
	case len(ca.Certificates.Unexpired(now)) > 0:
		return nil
	case len(ca.Certificates) > 0:
		return finding.New(finding.CAExpired, ca.Origin, ca.Certificates.Expiry().UTC().Format(time.RFC3339))
	}
	return finding.Unusable(finding.InvalidCA, "The data in "+ca.Origin, ca.Contents)
}

// caWarnings warns of what a source holds besides certificates.
func caWarnings(ca sources.CA) []*finding.Finding {
	var warnings []*finding.Finding
	if ca.PrivateKeys > 0 {
		warnings = append(warnings, finding.New(finding.PrivateKeyInSource, ca.Origin))
	}
	if ca.Broken > 0 && len(ca.Certificates) > 0 {
		skipped, fix := text.Count(ca.Broken, "broken PEM block"), "Repair or remove each broken block"
		if ca.Unsupported != nil {
			skipped, fix = text.Count(ca.Broken, "PEM block")+", including "+ca.Unsupported.What+",", ca.Unsupported.Remedy
		}
		warnings = append(warnings, finding.New(finding.BrokenPEMBlock, skipped, ca.Origin, fix))
	}
	return warnings
}
