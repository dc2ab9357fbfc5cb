package finding

import "github.com/cainjector/cainjector/pkg/bundle"

// What can be wrong with a bundle by itself.
var (
	BundleExpired = reason("BundleExpired", CallsFail, Series, "The bundle for {host} expired at {time}", AdoptFix)
	BundleEmpty   = reason("BundleEmpty", CallsFail, Series,
		"The bundle for {host} is empty, and no public CA signs certificates for a Service's name", AdoptFix)
	// BundleInvalid means that the bundle holds no certificate that the API server can read, and calls fail with "unable to
	// load root certificates". From Kubernetes 1.34, a conversion bundle of white space counts as empty.
	BundleInvalid = reason("BundleInvalid", CallsFail, Series, "", "")
	// BundleExpiringSoon means that a bundle that no injector writes expires within 30 days.
	BundleExpiringSoon = reason("BundleExpiringSoon", Note, CommandOnly,
		"The bundle expires at {time}",
		"Check that something renews the bundle, or annotate the target so that the injector does")
	BundlePinsLeaf = reason("BundlePinsLeaf", CallsWillFail, Series,
		"The bundle is the server's own certificate ({subject}) and not its CA ({issuer}), so calls will fail when the certificate is renewed",
		injectIssuer)
	SelfManagementUnconfirmed = reason("SelfManagementUnconfirmed", OutOfReach, CommandOnly,
		"The bundle needs renewing. Its writer is {manager}, and it is not known whether that is the server itself", "")
	PrivateKeyInBundle = reason("PrivateKeyInBundle", Note, CommandOnly,
		"The bundle holds a private key, which anyone who may read the target can see",
		"Remove the private key from the bundle, and replace the key and its certificate")
	InsecureSkipTLSVerify = reason("InsecureSkipTLSVerify", Note, CommandOnly,
		"The APIService has insecureSkipTLSVerify: true, so the API server accepts any certificate from its server",
		"Give the server a certificate from a CA, and inject that CA")
	SystemRoots = reason("SystemRoots", Note, CommandOnly,
		"The bundle is empty, so the API server uses the root CAs of its own system",
		"Nothing is needed if the server's certificate is from a public CA")
	CertificateCoversService = reason("CertificateCoversService", Suggestion, CommandOnly,
		"A Certificate covers the target's Service, and could be its source",
		"Annotate the target, so that the injector keeps its bundle up to date")

	notPEM          = cause("NotPEM", "", "{data} holds no PEM certificate", putPEM)
	pemMisformatted = cause("PEMMisformatted", "",
		"{data} is PEM that TLS clients cannot read, because of its indentation, line ends or text encoding", putPEM)
	pemDamaged = cause("PEMDamaged", "",
		"{data} is truncated or damaged: no PEM block in it is a readable certificate",
		"Store the whole certificate, from its BEGIN line to its END line")
	formatUnsupported = cause("FormatUnsupported", "", "{data} is {format}", "{remedy}")
	onlyPrivateKey    = cause("OnlyPrivateKey", "", "{data} is a private key, and holds no PEM certificate", putPEM)
	placeholder       = cause("Placeholder", "", "{data} is empty, or only a placeholder such as Cg==", putPEM)
	encodedAsDER      = cause("EncodedAsDER", "",
		"{data} is DER, not PEM",
		"Convert the data to PEM with `openssl x509 -inform der`")
	encodedTwice = cause("EncodedTwice", "",
		"{data} is base64-encoded twice",
		"Decode the data once. In a Secret, data takes base64 and stringData takes plain PEM")
)

const (
	// AdoptFix is the fix for a wrong bundle that no injector writes.
	AdoptFix = "Put the server's CA in the bundle, or annotate the target so that the injector does"
	putPEM   = "Replace the data with the CA's certificate, as PEM"
)

// Unusable explains why the data of a source or of a CA field gives a TLS client no certificate.
func Unusable(reason Reason, data string, c bundle.Contents) *Finding {
	why := notPEM
	switch {
	case len(c.Certificates) > 0: // Only a source is read leniently.
		why = pemMisformatted
	case c.Unsupported != nil:
		return New(formatUnsupported, data, c.Unsupported.What, c.Unsupported.Remedy).WithReason(reason)
	case c.Broken > 0:
		why = pemDamaged
	case c.PrivateKeys > 0:
		why = onlyPrivateKey
	case c.Format == bundle.FormatEmpty:
		why = placeholder
	case c.Format == bundle.FormatDER:
		why = encodedAsDER
	case c.Format == bundle.FormatBase64:
		why = encodedTwice
	}
	return New(why, data).WithReason(reason)
}
