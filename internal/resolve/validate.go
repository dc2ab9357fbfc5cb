package resolve

import (
	"time"

	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// validateCA says why nothing of a CA can be injected, or returns nil.
func validateCA(ca sources.CA, now time.Time) *sources.Refusal {
	invalid := func(why, fix string) *sources.Refusal {
		return sources.Refuse(sources.ReasonInvalidCA, "The data in %s %s", ca.Origin, why).WithFix("%s", fix)
	}
	const putPEM = "Put the CA's certificate there, as PEM"

	switch {
	case len(ca.Certificates.Unexpired(now)) > 0:
		return nil
	case len(ca.Certificates) > 0:
		return sources.Refuse(sources.ReasonExpired, "Every certificate in %s has expired, the last at %s", ca.Origin, ca.Certificates.Expiry().UTC().Format(time.RFC3339)).
			WithFix("Renew the CA")
	case ca.Unsupported != nil:
		return invalid("is "+ca.Unsupported.What, ca.Unsupported.Remedy)
	case ca.Broken > 0:
		return invalid("is truncated or damaged: no PEM block in it is a readable certificate", "Store the whole certificate, from its BEGIN line to its END line")
	case ca.Format == bundle.FormatEmpty:
		return invalid("is empty", putPEM)
	case ca.Format == bundle.FormatDER:
		return invalid("is DER, not PEM", "Convert it with: openssl x509 -inform der")
	case ca.Format == bundle.FormatBase64:
		return invalid("is base64-encoded twice", "Decode it once; in a Secret, data takes base64 and stringData takes plain PEM")
	}
	return invalid("holds no PEM certificate", putPEM)
}

// caWarnings warns of what a source holds besides certificates.
func caWarnings(ca sources.CA) []*sources.Refusal {
	var warnings []*sources.Refusal
	if ca.PrivateKeys > 0 {
		warnings = append(warnings, sources.Refuse(ReasonPrivateKey, "There is a private key in %s; it is never injected", ca.Origin).
			WithFix("Remove it, and replace the CA if another tool has published it"))
	}
	if ca.Broken > 0 && len(ca.Certificates) > 0 {
		skipped, fix := text.Count(ca.Broken, "broken PEM block"), "Repair or remove what is broken"
		if ca.Unsupported != nil {
			skipped, fix = text.Count(ca.Broken, "PEM block")+", including "+ca.Unsupported.What+",", ca.Unsupported.Remedy
		}
		warnings = append(warnings, sources.Refuse(ReasonBrokenBlock, "Skipped %s in %s; meanwhile no certificate is removed from the target", skipped, ca.Origin).WithFix("%s", fix))
	}
	return warnings
}
