package finding

// What can be wrong with the certificate that a server presents.
var (
	ServerUntrusted = reason("ServerUntrusted", CallsFail, Event,
		"{presented} does not chain to the bundle (x509: certificate signed by unknown authority)",
		"Issue the certificate again from a CA in the bundle, or have the server send the missing intermediates")
	NoPublicCA = cause("NoPublicCA", ServerUntrusted,
		"{presented} is not from a public CA, and the bundle is empty. "+
			"The API server then uses the root CAs of its own system, which cannot be seen from here",
		injectIssuer)
	WrongBundle = cause("WrongBundle", ServerUntrusted,
		"The bundle is wrong. {server} presents the certificate in {secret}, and the bundle does not hold that certificate's CA",
		"No restart is needed")
	IssuerDistrusted = cause("IssuerDistrusted", ServerUntrusted,
		"{server} has a certificate from {certificate}, which is distrusted",
		"Issue the server's certificate again from a new CA, and have the server load it")
	PinnedLeafRenewed = cause("PinnedLeafRenewed", ServerUntrusted,
		"{server} has a renewed certificate, but the bundle holds the server's previous certificate and not its CA",
		injectIssuer)
	OwnBundleLost = cause("OwnBundleLost", ServerUntrusted,
		"{server} writes its own bundle, and the target has been replaced or changed since that Pod started", "")
	CAPerReplica = cause("CAPerReplica", ServerUntrusted,
		"{server} makes its own CA: the replicas present certificates from different CAs, and mount none of them",
		"Have all the replicas mount one Secret, and inject the CA from that Secret")

	ServerCertificateWeakSignature = reason("ServerCertificateWeakSignature", CallsFail, Event,
		"{presented} depends on a signature by {issuer} with {algorithm}, which Go rejects",
		"Issue the certificate again, signed with SHA-256")
	ServerIssuerInvalid = reason("ServerIssuerInvalid", CallsFail, Event,
		"{presented} depends on {issuer}, which may not sign certificates because it lacks CA:TRUE or the key usage keyCertSign",
		"Replace {issuer} with a CA that has both. In a Certificate, set isCA: true")
	IssuerUnreadable = cause("IssuerUnreadable", ServerIssuerInvalid,
		"{presented} was issued by {issuer}, which is in the bundle and which Go cannot read ({error})",
		"Replace the CA {issuer}, and issue the server's certificate again")
	IssuerKeyRejected = cause("IssuerKeyRejected", ServerIssuerInvalid,
		"{presented} depends on the CA {issuer}, whose key Go rejects ({error})",
		"Replace {issuer} with a CA that has a P-256 key, or an RSA key of 2048 bits or more")

	ServerCertificateExpired = reason("ServerCertificateExpired", CallsFail, Event,
		"{presented} expired at {time}", renewCertificate)
	IssuerExpired = cause("IssuerExpired", ServerCertificateExpired,
		"{presented} depends on the CA {issuer}, which expired at {time}", renewCA)
	ServerCertificateNotYetValid = reason("ServerCertificateNotYetValid", CallsFail, Event,
		"{presented} is not valid until {time}",
		"Correct the issuer's clock and issue the certificate again, or wait until {time}")
	IssuerNotYetValid = cause("IssuerNotYetValid", ServerCertificateNotYetValid,
		"{presented} depends on the CA {issuer}, which is not valid until {time}", renewCA)

	// ServerNameMismatch means that the server's certificate does not cover the name that the target calls. For a Service
	// that is SERVICE.NAMESPACE.svc, and the longer name that ends in cluster.local does not count.
	ServerNameMismatch = reason("ServerNameMismatch", CallsFail, Event,
		"{presented} does not cover {host}, which the target calls. The certificate is for {names}", addName)
	OnlyCommonName = cause("OnlyCommonName", ServerNameMismatch,
		"{presented} does not cover {host}, which the target calls. "+
			"The certificate has no subject alternative name, and the common name does not count", addName)
	ServerCertificateWrongUsage = reason("ServerCertificateWrongUsage", CallsFail, Event,
		"{presented} may not be used by a server: the certificate or its issuer is limited to other uses, such as client authentication",
		"Issue the certificate again with the usage 'server auth'")
	ServerCertificateInvalid = reason("ServerCertificateInvalid", CallsFail, Event,
		"{presented} is rejected ({error})",
		"Issue the certificate again, within the limits that its CA sets")

	// ServingCertificateUntrusted means that the bundle is up to date, but the tls.crt in the source Secret would not pass
	// with it. The cause is one of the causes of the Server reasons above.
	ServingCertificateUntrusted = reason("ServingCertificateUntrusted", Note, CommandOnly, "", "")
	// ServingCertificateNameMismatch means that the tls.crt in the source Secret does not cover the Service or URL that the
	// target calls.
	ServingCertificateNameMismatch = reason("ServingCertificateNameMismatch", Note, CommandOnly, "", "")

	MountNotLoaded = cause("MountNotLoaded", "",
		"{server} mounts {secret}, but has not loaded the valid certificate in it", "")
	SourceNotLoaded  = cause("SourceNotLoaded", "", "{server} has not loaded the valid certificate in {secret}", "")
	SecretNotRenewed = cause("SecretNotRenewed", "",
		"{server} presents the certificate in {secret}, which has not been renewed", "")
	OldReplicaSet = cause("OldReplicaSet", "",
		"{server} belongs to an old ReplicaSet, so the rollout of {workload} is {state}",
		"Watch the rollout of {workload}")
)

const (
	injectIssuer     = "Inject the CA that issued the server's certificate"
	renewCertificate = "Renew the certificate, and have the server load it"
	renewCA          = "Renew the CA {issuer}, and issue the server's certificate again"
	addName          = "Add {host} to the certificate's dnsNames or ipAddresses"
)
