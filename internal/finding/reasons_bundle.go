package finding

import "github.com/cainjector/cainjector/pkg/bundle"

// The findings that a bundle shows by itself, without a source to compare it with or a server to ask.
var (
	BundleExpired = reason("BundleExpired", CallsFail, Series, "The bundle for {host} expired at {time}", AdoptFix)
	BundleEmpty   = reason("BundleEmpty", CallsFail, Series,
		"The bundle for {host} is empty, and no public CA vouches for a Service", AdoptFix)
	// BundleInvalid has one of the causes that Unusable gives.
	BundleInvalid      = reason("BundleInvalid", CallsFail, Series, "", "")
	BundleExpiringSoon = reason("BundleExpiringSoon", Note, CommandOnly,
		"The bundle expires at {time}", "Check that something renews it, or annotate the target so that it is injected")
	BundlePinsLeaf = reason("BundlePinsLeaf", CallsWillFail, Series,
		"The bundle is the server's own certificate ({subject}) and not its CA ({issuer}), so calls will fail at its next renewal",
		"Inject the CA that issued it")
	SelfManagementUnconfirmed = reason("SelfManagementUnconfirmed", OutOfReach, CommandOnly,
		"The bundle needs renewing, and whether its writer {manager} is the server itself could not be checked", "")
	PrivateKeyInBundle = reason("PrivateKeyInBundle", Note, CommandOnly,
		"The bundle holds a private key, which anyone who may read the target can see", "Remove it, and replace the key and its certificate")
	InsecureSkipTLSVerify = reason("InsecureSkipTLSVerify", Note, CommandOnly,
		"The APIService has insecureSkipTLSVerify: true, so it trusts anything: the API server accepts any certificate",
		"Give the server a certificate from a CA, and inject that")
	SystemRoots = reason("SystemRoots", Note, CommandOnly,
		"The bundle is empty, so the API server uses its system's roots", "Nothing, if the server's certificate is from a public CA")
	CertificateCoversService = reason("CertificateCoversService", Suggestion, CommandOnly,
		"A Certificate covers its Service", "Have it injected")

	notPEM          = cause("NotPEM", "", "{data} holds no PEM certificate", putPEM)
	pemMisformatted = cause("PEMMisformatted", "",
		"{data} is PEM that TLS clients cannot read, because of its indentation, line ends or text encoding", putPEM)
	pemDamaged = cause("PEMDamaged", "", "{data} is truncated or damaged: no PEM block in it is a readable certificate",
		"Store the whole certificate, from its BEGIN line to its END line")
	formatUnsupported = cause("FormatUnsupported", "", "{data} is {format}", "{remedy}")
	onlyPrivateKey    = cause("OnlyPrivateKey", "", "{data} is a private key, and holds no PEM certificate", putPEM)
	placeholder       = cause("Placeholder", "", "{data} is empty, or only a placeholder such as Cg==", putPEM)
	encodedAsDER      = cause("EncodedAsDER", "", "{data} is DER, not PEM", "Convert it with `openssl x509 -inform der`")
	encodedTwice      = cause("EncodedTwice", "",
		"{data} is base64-encoded twice", "Decode it once; in a Secret, data takes base64 and stringData takes plain PEM")
)

const (
	// AdoptFix is the fix for a wrong bundle that no injector writes.
	AdoptFix = "Have whatever writes it put the server's CA there, or annotate the target so that it is injected"
	putPEM   = "Put the CA's certificate there, as PEM"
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
