package finding

// What can be wrong with the certificate that a server presents.
var (
	ServerUntrusted = reason("ServerUntrusted", CallsFail, Event,
		"{presented} does not chain to the bundle (x509: certificate signed by unknown authority)",
		"Issue it again from a CA in the bundle, or have the server send the missing intermediates")
	NoPublicCA = cause("NoPublicCA", ServerUntrusted, "{presented} is from no public CA, and the bundle is empty. "+
		"The API server then uses its system's roots, which cannot be seen from here", "Inject the CA that issued it")
	WrongBundle = cause("WrongBundle", ServerUntrusted,
		"{server} presents what {secret} holds, so the bundle is wrong: it is not that certificate's CA", "No restart is needed")
	IssuerDistrusted = cause("IssuerDistrusted", ServerUntrusted, "{server} has a certificate from {certificate}, which is distrusted",
		"Reissue that certificate from a new CA, and have the server load it")
	PinnedLeafRenewed = cause("PinnedLeafRenewed", ServerUntrusted, "{server} has a renewed certificate, "+
		"and the bundle is an earlier certificate of the server's in place of its CA", "Inject the CA that issued it")
	OwnBundleLost = cause("OwnBundleLost", ServerUntrusted,
		"{server} writes its own bundle, and the target has been replaced or changed since that Pod started", "")
	CAPerReplica = cause("CAPerReplica", ServerUntrusted,
		"{server} makes its own CA: the replicas present certificates from different CAs, and mount none of them",
		"Give all the replicas one Secret, and inject its CA")

	ServerCertificateWeakSignature = reason("ServerCertificateWeakSignature", CallsFail, Event,
		"{presented} depends on a signature by {issuer} with {algorithm}, which Go rejects", "Issue it again, signed with SHA-256")
	ServerIssuerInvalid = reason("ServerIssuerInvalid", CallsFail, Event,
		"{presented} depends on {issuer}, which may not sign certificates: it lacks CA:TRUE or the key usage keyCertSign",
		"Replace the CA with one that has both; in a Certificate, set isCA: true")
	IssuerUnreadable = cause("IssuerUnreadable", ServerIssuerInvalid,
		"{presented} was issued by {issuer}, which is in the bundle and which Go cannot read ({error})",
		"Replace the CA, and issue the certificate again")
	IssuerKeyRejected = cause("IssuerKeyRejected", ServerIssuerInvalid,
		"{presented} depends on the CA {issuer}, whose key Go rejects ({error})",
		"Replace the CA with one that has an RSA key of 2048 bits or more, or a P-256 key")

	ServerCertificateExpired = reason("ServerCertificateExpired", CallsFail, Event,
		"{presented} expired at {time}", "Renew it, and have the server load the new one")
	IssuerExpired = cause("IssuerExpired", ServerCertificateExpired,
		"{presented} depends on the CA {issuer}, which expired at {time}", renewCA)
	ServerCertificateNotYetValid = reason("ServerCertificateNotYetValid", CallsFail, Event,
		"{presented} is not valid until {time}", "Correct the clock of its issuer and issue it again, or wait until then")
	IssuerNotYetValid = cause("IssuerNotYetValid", ServerCertificateNotYetValid,
		"{presented} depends on the CA {issuer}, which is not valid until {time}", renewCA)

	ServerNameMismatch = reason("ServerNameMismatch", CallsFail, Event,
		"{presented} does not cover {host}, which the target calls: it is for {names}", addName)
	OnlyCommonName = cause("OnlyCommonName", ServerNameMismatch, "{presented} does not cover {host}, which the target calls: "+
		"it has no subject alternative name, and the common name does not count", addName)
	ServerCertificateWrongUsage = reason("ServerCertificateWrongUsage", CallsFail, Event,
		"{presented} may not be used by a server: it or its issuer is limited to other uses, such as client authentication",
		"Issue it again with the usage 'server auth'")
	ServerCertificateInvalid = reason("ServerCertificateInvalid", CallsFail, Event,
		"{presented} is rejected ({error})", "Issue it again, within the limits that its CA sets")

	// These two reasons are about a Secret's tls.crt. They can have any of the causes of the Server reasons above.
	ServingCertificateUntrusted    = reason("ServingCertificateUntrusted", Note, CommandOnly, "", "")
	ServingCertificateNameMismatch = reason("ServingCertificateNameMismatch", Note, CommandOnly, "", "")

	MountNotLoaded = cause("MountNotLoaded", "",
		"{server} has not loaded {secret}, which it mounts and which holds a certificate that passes", "")
	SourceNotLoaded  = cause("SourceNotLoaded", "", "{server} has not loaded {secret}, which holds a certificate that passes", "")
	SecretNotRenewed = cause("SecretNotRenewed", "", "{server} presents what {secret} holds, which has not been renewed", "")
	OldReplicaSet    = cause("OldReplicaSet", "", "{server} is of an old ReplicaSet, so the rollout of {workload} is {state}", "Follow it")
)

const (
	renewCA = "Renew that CA, and issue the certificate again"
	addName = "Add {host} to the certificate's dnsNames or ipAddresses"
)
