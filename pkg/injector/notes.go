package injector

import (
	"crypto/x509"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// notes lists what may break calls or upgrades although the bundle is right. They are guesses,
// as the server may use another certificate than the Secret's, so the daemon does not warn of them.
func notes(d decision) []*sources.Refusal {
	t, holder := d.target, d.resolved.CA.Holder
	var found []*sources.Refusal
	if len(t.Managers.Others) > 0 && len(t.Fields) > 0 {
		found = append(found, sources.Refuse(ReasonSharedOwnership, "The field manager %s also owns the CA field, so its next upgrade may undo the bundle or conflict", quoteAll(t.Managers.Others)).
			WithFix("Omit the field from the chart or manifest"))
	}
	if d.plan.Problem != nil || holder == nil {
		return found
	}

	chain := holder.Data[corev1.TLSCertKey].Certificates
	if len(chain) == 0 {
		return found
	}
	leaf, err := x509.ParseCertificate(chain[0].DER)
	if err != nil || leaf.IsCA {
		return found
	}
	subject := "The serving certificate in " + holder.Ref.String()

	options := x509.VerifyOptions{Roots: poolOf(d.plan.Result.Certificates()), Intermediates: poolOf(chain[1:]), CurrentTime: d.now}
	if _, err := leaf.Verify(options); err != nil {
		found = append(found, sources.Refuse(ReasonServingUntrusted, "%s does not chain to the bundle: %s", subject, text.Clip(err.Error(), maxErrorLength)).
			WithFix("Issue it again from this CA, or add the missing intermediates to tls.crt"))
	}
	var uncovered []string
	for _, f := range t.Fields {
		if host := text.Printable(f.Host); host != "" && leaf.VerifyHostname(f.Host) != nil && !slices.Contains(uncovered, host) {
			uncovered = append(uncovered, host)
		}
	}
	if len(uncovered) > 0 {
		found = append(found, sources.Refuse(ReasonServingName, "%s does not cover %s, which the target calls", subject, text.List(uncovered)).
			WithFix("Add that to the certificate's dnsNames or ipAddresses"))
	}
	return found
}

func poolOf(set bundle.Set) *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(set.PEM())
	return pool
}
