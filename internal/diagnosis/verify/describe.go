package verify

import (
	"cmp"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net/url"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
)

// maxNameLength is the most that a finding quotes of a subject or an issuer.
const maxNameLength = 100

func nameOf(name pkix.Name) string {
	return cmp.Or(text.Clip(name.String(), maxNameLength), "an issuer with no name")
}

// subjectOf names a certificate by its subject, or else by its alternative names.
func subjectOf(c *x509.Certificate) string {
	return text.Clip(cmp.Or(c.Subject.String(), text.List(alternativeNames(c)), "with no name"), maxNameLength)
}

func alternativeNames(c *x509.Certificate) []string {
	names := slices.Clone(c.DNSNames)
	for _, address := range c.IPAddresses {
		names = append(names, address.String())
	}
	for _, uri := range c.URIs {
		names = append(names, uri.String())
	}
	return names
}

func describeError(err error) string {
	return text.ClipMiddle(err.Error(), maxErrorLength)
}

// FormatTime formats a time for a message.
func FormatTime(t time.Time) string {
	return t.UTC().Format(time.RFC3339)
}

// Ago says how long ago something was.
func Ago(t, now time.Time) string {
	return duration.HumanDuration(max(0, now.Sub(t))) + " ago"
}

// At names an endpoint for a finding.
func At(e probe.Endpoint) finding.Endpoint {
	return finding.Endpoint{Pod: target.DisplayName(e.Pod), Address: e.Address}
}

// Presented describes the certificate that an endpoint presented, as evidence. It leaves out the expiry if that is among the
// times that the finding has stated.
func Presented(chain probe.Chain, stated ...time.Time) string {
	leaf, issuer := chain[0], nameOf(chain[0].Issuer)
	if Signed(leaf, leaf) {
		issuer = "itself"
	}
	sentence := fmt.Sprintf("The certificate is %s, issued by %s", subjectOf(leaf), issuer)
	if slices.ContainsFunc(stated, leaf.NotAfter.Equal) {
		return sentence
	}
	return sentence + ", valid until " + FormatTime(leaf.NotAfter)
}

// DeletePod returns the fix for an endpoint that has not loaded its certificate. It validates the Pod's name, since the API
// server does not validate the Pod that an EndpointSlice names.
func DeletePod(e probe.Endpoint) finding.Fix {
	if len(validation.IsDNS1123Subdomain(e.Pod.Name))+len(validation.IsDNS1123Label(e.Pod.Namespace)) > 0 {
		return finding.NewFix("Restart the server, so that it loads the new certificate")
	}
	return finding.NewFix("Restart the Pod", finding.Kubectl("delete", "pod", "-n", e.Pod.Namespace, e.Pod.Name))
}

// consequences says what happens to requests when calls through the fields fail. Each sentence begins with prefix, such as
// "So ".
func consequences(prefix string, kind *target.Kind, fields []target.Field) (sentences []string) {
	switch kind.Name() {
	case target.KindAPIService:
		return []string{prefix + "requests to the aggregated API fail"}
	case target.KindCustomResourceDefinition:
		return []string{prefix + "requests that need a conversion fail"}
	}
	if slices.ContainsFunc(fields, func(f target.Field) bool { return !f.FailsOpen }) {
		sentences = append(sentences, prefix+"requests are refused (failurePolicy: Fail)")
	}
	if slices.ContainsFunc(fields, func(f target.Field) bool { return f.FailsOpen }) {
		sentences = append(sentences, prefix+"the webhook is silently skipped (failurePolicy: Ignore)")
	}
	return sentences
}

// IsMeshCertificate reports whether a certificate belongs to a service mesh's sidecar: it has a SPIFFE URI and no DNS name.
func IsMeshCertificate(c *x509.Certificate) bool {
	return len(c.DNSNames) == 0 && slices.ContainsFunc(c.URIs, func(uri *url.URL) bool { return uri.Scheme == "spiffe" })
}
