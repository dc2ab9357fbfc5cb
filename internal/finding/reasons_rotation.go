package finding

// What is left to do in a renewal, a rotation or a revocation, while calls still pass.
var (
	ServerCertificateExpiring = reason("ServerCertificateExpiring", CallsWillFail, CommandOnly,
		"{presented} expires at {time}, and is overdue for renewal", "Renew it, and have the server load the new one")
	IssuerExpiring = cause("IssuerExpiring", ServerCertificateExpiring,
		"{presented} depends on the CA {issuer}, which expires at {time} and is overdue for renewal", renewCA)
	RetiredCALeaving = reason("RetiredCALeaving", CallsWillFail, CommandOnly,
		"{presented} depends on a retired CA, which is due to leave the bundle at {time}",
		"Issue it again from the current CA, and have the server load the new one")
	// ServerCertificateStale has the cause MountNotLoaded or SourceNotLoaded, or is a note that has the cause SecretJustRenewed.
	ServerCertificateStale = reason("ServerCertificateStale", CallsWillFail, Event, "", "")
	SecretJustRenewed      = cause("SecretJustRenewed", ServerCertificateStale,
		"{server} has not loaded {secret} yet, which has just been renewed. The kubelet may take two minutes to update a Pod", "")

	// RotationIncomplete has the cause IssuedByOldCA.
	RotationIncomplete = reason("RotationIncomplete", Warning, CommandOnly, "", "")
	IssuedByOldCA      = cause("IssuedByOldCA", "",
		"Certificate {certificate} is still from an old CA: Secret {secret} has a new one, and cert-manager reissues nothing for that",
		"Renew the Certificate")
	// CertificateNotRenewable has the cause IssuerNotFound.
	CertificateNotRenewable = reason("CertificateNotRenewable", CallsWillFail, CommandOnly, "", "")
	IssuerNotFound          = cause("IssuerNotFound", "", "The {issuer} does not exist, so Certificate {certificate} cannot be issued",
		"Create the {issuer}, or correct the Certificate's issuerRef")
	IssuerNotReady = cause("IssuerNotReady", "", "The {issuer} is not ready, so Certificate {certificate} cannot be issued",
		"Correct what its status names")
	CertManagerDown = cause("CertManagerDown", "", "cert-manager's controller is down, so Certificate {certificate} is not issued", "")

	MountedSecretMissing = reason("MountedSecretMissing", CallsWillFail, CommandOnly,
		"Secret {secret}, which the server mounts, does not exist", restoreSecret)

	RestartHeld = cause("RestartHeld", ServerCertificateStale,
		"Pod {pod} has not loaded Secret {secret}. The injector does not restart it, because {hold}", "")
	RestartStarted = reason("RestartStarted", Note, Event,
		"Restarting the {workload}, because Pod {pod} has not loaded the certificate {fingerprint} in Secret {secret}", "")
	RestartSucceeded = reason("RestartSucceeded", Note, Event,
		"The {workload} has been restarted, and its Pods present their Secret's certificate", "")
	RestartUnconfirmed = reason("RestartUnconfirmed", Warning, Event, "The {workload} has been restarted, and whether that helped is "+
		"unknown: not every new Pod was seen to present the certificate", "Check its servers")
	RestartFailed = reason("RestartFailed", CallsWillFail, Event,
		"The restart of the {workload} did not help, and is not repeated: its new Pods do not present their Secret's certificate",
		"Check which file the server reads its certificate from")
	RestartUndone = cause("RestartUndone", RestartFailed,
		"The restart of the {workload} was undone by another writer, and is not repeated", "Delete its Pods one at a time, which lasts")
	RestartStuck = cause("RestartStuck", RestartFailed,
		"The restart of the {workload} has not finished by its progress deadline, and is not repeated", "See why")

	RetiredCAInUse    = reason("RetiredCAInUse", Note, CommandOnly, "{presented} does not pass with the current CA", "")
	NoEndpointToCheck = cause("NoEndpointToCheck", RetiredCAInUse,
		"{host} has no endpoint to check", "Start the server, or set a duration as the retention")
	EndpointNotSeen = cause("EndpointNotSeen", RetiredCAInUse,
		"{server} does not answer", "Repair or remove it, or set a duration as the retention")
	SecretOnRetiredCA = cause("SecretOnRetiredCA", RetiredCAInUse, "The tls.crt in {secret} does not pass with the current CA", "Reissue it")

	RevokedCAInUse = reason("RevokedCAInUse", CallsWillFail, CommandOnly, "{presented} depends on what is being revoked",
		"First reissue its certificate from the new CA, and have it load that")
	StillTrusted = reason("StillTrusted", TrustsRevoked, CommandOnly, "It holds {certificate}, because its source still does",
		"Reissue what the source holds from a new CA, with a new key. "+distrust)
	TrustedThroughRoot = cause("TrustedThroughRoot", StillTrusted, "It holds {root}, and trusts {certificate} through that root",
		"Only replacing the root helps, since nothing checks a revocation list. Reissue everything from a new one, and then distrust this one")
	TrustedUnmanaged = cause("TrustedUnmanaged", StillTrusted,
		"It holds {certificate}, and has no annotation, so the injector leaves it alone",
		"Change the bundle where it comes from, or annotate the target with a source and distrust the CA")
	TrustedByOpenSSL = cause("TrustedByOpenSSL", StillTrusted,
		"It holds {certificate}, in a form that Go does not read and OpenSSL does", "Remove it from the field, if the injector does not")
	TrustedUntilWritten = cause("TrustedUntilWritten", StillTrusted, "It holds {certificate}, and the write that removes it is due",
		"If this lasts, check that the injector runs with the same settings, and read the target's Events")
	TrustedSourceUnread = cause("TrustedSourceUnread", StillTrusted, "It holds {certificate}, and you may not read its source", distrust)
	TrustedAlone        = cause("TrustedAlone", StillTrusted, "It holds {certificate}, and no other CA to put in its place", "")
	TrustedWhileRefused = cause("TrustedWhileRefused", StillTrusted, "It holds {certificate}, and is refused with {reason}",
		distrust+"; if it is all that a field holds, end the refusal too")
	TrustedAsRetired = cause("TrustedAsRetired", StillTrusted,
		"It holds {certificate}, which is retired, under the retention {retention}", distrust)
)

const distrust = "Add the digest of its public key, {digest}, to --distrust or to the annotation cainjector.dev/distrust"

const restoreSecret = "Create Secret {secret}, from its manifest or a backup"
