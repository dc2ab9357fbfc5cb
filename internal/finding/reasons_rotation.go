package finding

// What is left to do in a renewal, a rotation or a revocation, while calls still pass.
var (
	// ServerCertificateExpiring means that a server's certificate, or a CA in its chain, expires within 30 days and is
	// overdue for renewal.
	ServerCertificateExpiring = reason("ServerCertificateExpiring", CallsWillFail, CommandOnly,
		"{presented} expires at {time}, and is overdue for renewal", renewCertificate)
	IssuerExpiring = cause("IssuerExpiring", ServerCertificateExpiring,
		"{presented} depends on the CA {issuer}, which expires at {time} and is overdue for renewal", renewCA)
	// RetiredCALeaving means that a server depends on a retired CA that leaves the bundle within 30 days.
	RetiredCALeaving = reason("RetiredCALeaving", CallsWillFail, CommandOnly,
		"{presented} depends on a retired CA, which is due to leave the bundle at {time}",
		"Issue the certificate again from the current CA, and have the server load it")
	// ServerCertificateStale means that a Pod presents an older certificate than its Secret holds. Its cause is
	// MountNotLoaded or SourceNotLoaded. For two minutes after a renewal it is only a note.
	ServerCertificateStale = reason("ServerCertificateStale", CallsWillFail, Event, "", "")
	SecretJustRenewed      = cause("SecretJustRenewed", ServerCertificateStale,
		"{server} has not loaded {secret} yet, which has just been renewed. The kubelet may take two minutes to update a Pod", "")

	// RotationIncomplete means that a server's Certificate is still signed by a CA that its issuer has replaced. Its cause
	// is IssuedByOldCA.
	RotationIncomplete = reason("RotationIncomplete", Warning, CommandOnly, "", "")
	IssuedByOldCA      = cause("IssuedByOldCA", "",
		"Certificate {certificate} is still signed by an old CA. "+
			"Secret {secret} has a new CA, but cert-manager does not reissue certificates when their CA changes",
		"Renew Certificate {certificate}")
	// CertificateNotRenewable means that the issuer of a server's Certificate does not exist. Its cause is IssuerNotFound.
	CertificateNotRenewable = reason("CertificateNotRenewable", CallsWillFail, CommandOnly, "", "")
	IssuerNotFound          = cause("IssuerNotFound", "",
		"The {issuer} does not exist, so Certificate {certificate} cannot be issued",
		"Create the {issuer}, or correct the Certificate's issuerRef")
	IssuerNotReady = cause("IssuerNotReady", "",
		"The {issuer} is not ready, so Certificate {certificate} cannot be issued",
		"Correct the problem that the status of the {issuer} names")
	CertManagerDown = cause("CertManagerDown", "",
		"cert-manager's controller is down, so Certificate {certificate} is not issued", "")

	MountedSecretMissing = reason("MountedSecretMissing", CallsWillFail, CommandOnly,
		"Secret {secret}, which the server mounts, does not exist", restoreSecret)

	RestartHeld = cause("RestartHeld", ServerCertificateStale,
		"Pod {pod} has not loaded Secret {secret}. The injector does not restart the Pod, because {hold}", "")
	RestartStarted = reason("RestartStarted", Note, Event,
		"Restarting the {workload}, because Pod {pod} has not loaded the certificate {fingerprint} in Secret {secret}", "")
	RestartSucceeded = reason("RestartSucceeded", Note, Event,
		"The {workload} has been restarted, and its Pods present their Secret's certificate", "")
	RestartUnconfirmed = reason("RestartUnconfirmed", Warning, Event,
		"The {workload} has been restarted, but not every new Pod was seen to present the certificate, "+
			"so it is not known whether the restart helped",
		"Check the servers of the {workload}")
	RestartFailed = reason("RestartFailed", CallsWillFail, Event,
		"The restart of the {workload} did not help, and is not repeated: its new Pods do not present their Secret's certificate",
		"Check which file the server reads its certificate from")
	RestartUndone = cause("RestartUndone", RestartFailed,
		"The restart of the {workload} was undone by another writer, and is not repeated",
		"Delete the Pods of the {workload} one at a time, which no writer can undo")
	RestartStuck = cause("RestartStuck", RestartFailed,
		"The restart of the {workload} has not finished by its progress deadline, and is not repeated",
		"Find out why the rollout of the {workload} is stuck")

	// RetiredCAInUse means that a server keeps a retired CA in the bundle, under the retention until-unused.
	RetiredCAInUse    = reason("RetiredCAInUse", Note, CommandOnly, "{presented} does not chain to the current CA", "")
	NoEndpointToCheck = cause("NoEndpointToCheck", RetiredCAInUse,
		"{host} has no endpoint to check",
		"Start the server, or set a duration as the retention")
	EndpointNotSeen = cause("EndpointNotSeen", RetiredCAInUse,
		"{server} does not answer",
		"Repair or remove the server, or set a duration as the retention")
	SecretOnRetiredCA = cause("SecretOnRetiredCA", RetiredCAInUse,
		"The tls.crt in {secret} does not chain to the current CA",
		"Issue the certificate in {secret} again from the current CA")

	RevokedCAInUse = reason("RevokedCAInUse", CallsWillFail, CommandOnly,
		"{presented} depends on the CA that you are revoking",
		"First issue the server's certificate again from the new CA, and have the server load it")
	StillTrusted = reason("StillTrusted", TrustsRevoked, CommandOnly,
		"The target holds {certificate}, because its source still does",
		"Put a new CA with a new key in the source, and move every server to the new CA before you distrust the old CA. "+distrust)
	TrustedThroughRoot = cause("TrustedThroughRoot", StillTrusted,
		"The target holds {root}, and trusts {certificate} through that root",
		"Only replacing the root helps, since the API server checks no revocation list. "+
			"Reissue every certificate from a new root, and then distrust the old root")
	TrustedUnmanaged = cause("TrustedUnmanaged", StillTrusted,
		"The target holds {certificate}, and has no annotation, so the injector leaves the target alone",
		"Change the bundle in the target's manifest, or annotate the target with a source and distrust the CA")
	TrustedByOpenSSL = cause("TrustedByOpenSSL", StillTrusted,
		"The target holds {certificate}, in a form that OpenSSL reads and Go does not",
		"Remove the certificate from the field yourself, if the injector does not")
	TrustedUntilWritten = cause("TrustedUntilWritten", StillTrusted,
		"The target holds {certificate}, and the write that removes it is due",
		"If this lasts, check that the injector runs with the same settings, and read the target's Events")
	TrustedSourceUnread = cause("TrustedSourceUnread", StillTrusted,
		"The target holds {certificate}, and you may not read the target's source", distrust)
	TrustedAlone = cause("TrustedAlone", StillTrusted,
		"The target holds {certificate}, and there is no other CA to replace it", "")
	TrustedWhileRefused = cause("TrustedWhileRefused", StillTrusted,
		"The target holds {certificate}, and is not injected because of {reason}",
		distrust+". If the bundle holds no other CA, also repair the cause of {reason}")
	TrustedAsRetired = cause("TrustedAsRetired", StillTrusted,
		"The target holds {certificate}, which is retired and kept under the retention {retention}", distrust)
)

const distrust = "Add the digest of the CA's public key, {digest}, to --distrust or to the annotation cainjector.dev/distrust"

const restoreSecret = "Create Secret {secret}, from its manifest or a backup"
