package finding

import "github.com/cainjector/cainjector/pkg/sources"

// Why a target is not injected.
var (
	TargetNotFound = reason("TargetNotFound", Refused, CommandOnly,
		"The target does not exist",
		"Create the target, or correct its name")
	KindNotServed = cause("KindNotServed", TargetNotFound, "The API server does not serve the kind", "Install the kind's CRD")
	NameUnknown   = cause("NameUnknown", TargetNotFound,
		"{name} is not the name of a webhook, an APIService, a CRD with a conversion webhook, a Service that they call, or a kind",
		"Check the name and the kubeconfig's context")
	NameNotSelected = cause("NameNotSelected", TargetNotFound,
		"No target that matches the selector {selector} has the name {name}",
		"Check the name, or leave out the selector")
	APINotRegistered = cause("APINotRegistered", TargetNotFound,
		"No APIService registers a server for the API {name}",
		"Install its server, such as metrics-server for metrics.k8s.io, or check the context")
	NameOnlyCounted = cause("NameOnlyCounted", TargetNotFound,
		"No object lists a webhook named {name}, yet the API server has made {calls} to it, of which {failures} failed",
		"Unless the webhook has been deleted since, look for it in the manifest files of the API server's admission configuration")
	NotAnnotated = reason("NotAnnotated", Refused, CommandOnly,
		"The target names no source",
		"Annotate the target, for example with "+sources.CertificateAnnotation)
	NotSelected = cause("NotSelected", NotAnnotated,
		"The target does not match its kind's selector {selector}",
		"Give the target labels that match {selector}")

	// InvalidReference means that the annotation's value is not namespace/name. Usually the namespace is missing, or
	// kustomize never replaced a variable such as $(CERTIFICATE_NAMESPACE).
	InvalidReference = reason(sources.ReasonInvalidReference, Refused, Event, "", "")
	OnlyDistrust     = cause("OnlyDistrust", InvalidReference,
		"The target has cainjector.dev/distrust, and names no source",
		"Name a source, for example with "+sources.CertificateAnnotation+", or remove cainjector.dev/distrust")
	// WrongAnnotation means that inject-ca-from names a Secret, or inject-ca-from-secret names a Certificate.
	WrongAnnotation = reason(sources.ReasonWrongAnnotation, Refused, Event, "", "")
	// InvalidKey means that cainjector.dev/ca-key is tls.key, or is not a valid key.
	InvalidKey = reason(sources.ReasonInvalidKey, Refused, Event, "", "")
	// UnknownAnnotation means that an object has an unknown annotation that begins with cert-manager.io/inject- or
	// cainjector.dev/. It is only a warning if the target names a valid source too.
	UnknownAnnotation = reason("UnknownAnnotation", Warning, Event,
		"{object} has the unknown annotation {key}, which has no effect",
		"Remove {key}, or correct it to one of {keys}")
	RetiredPrefix = cause("RetiredPrefix", UnknownAnnotation,
		"{object} has the annotation {key}, whose prefix is retired and has no effect",
		"Remove the annotation, or write {current} instead")
	// TargetUnsuitable means that the target cannot take a CA bundle.
	TargetUnsuitable = reason("TargetUnsuitable", Refused, Event, "The object cannot be read: {error}", "Report this as a bug")
	FieldNotText     = cause("FieldNotText", TargetUnsuitable,
		"The field {field} is not a string, and a CA bundle would destroy what it holds",
		"Correct the kind's fields in --extra-kinds")
	ServedLocally = cause("ServedLocally", TargetUnsuitable,
		"The APIService has no spec.service, so it is served locally and cannot take a CA bundle",
		"Set spec.service, or remove the annotation")
	SkipsVerification = cause("SkipsVerification", TargetUnsuitable,
		"The APIService has spec.insecureSkipTLSVerify: true, which rules out a CA bundle",
		"If the server's certificate is from the source's CA, set spec.insecureSkipTLSVerify to false. Otherwise remove the annotation")
	SourceCycle = reason("SourceCycle", Refused, Event,
		"The target is its own source: {source} is written from the target, directly or through other targets",
		"Change the target's annotation to name the object that the CA first comes from")

	// SourceNotFound means that the source does not exist, the Certificate has not been issued, or the kubeconfig names no
	// CA.
	SourceNotFound = reason(sources.ReasonNotFound, Refused, Event, "", "")
	// SourceNotServed means that the cluster has no Certificate CRD, or no ClusterTrustBundle API.
	SourceNotServed = reason(sources.ReasonNotServed, Refused, Event, "", "")
	// SourceForbidden means that RBAC denies the injector the right to read the source. If only the user of status lacks the
	// right, the target's state is Unknown.
	SourceForbidden = reason(sources.ReasonForbidden, Refused, Event, "", "")
	// SourceDisabled means that --sources leaves the source out.
	SourceDisabled = reason(sources.ReasonDisabled, Refused, Event, "", "")
	// SourceOutOfScope means that --namespace or --ignore-namespaces leaves the source's namespace out.
	SourceOutOfScope = reason(sources.ReasonOutOfScope, Refused, Event, "", "")
	// WatchLimitReached means that the injector watches as many sources as --max-watches or --max-watches-per-namespace
	// allows.
	WatchLimitReached = reason(sources.ReasonLimitReached, Refused, Event, "", "")
	// SourceUnavailable means that reads of the source have been failing for 10 seconds.
	SourceUnavailable = reason(sources.ReasonUnavailable, Refused, Event,
		"Reading the source keeps failing: {error}",
		"Check the API server. The injector keeps trying")
	// ConsentMissing means that the Secret lacks the annotation cert-manager.io/allow-direct-injection: "true".
	ConsentMissing = reason(sources.ReasonNoConsent, Refused, Event, "", "")
	// SecretMismatch means that the Certificate's Secret was issued for another Certificate, or for none.
	SecretMismatch = reason(sources.ReasonSecretMismatch, Refused, Event, "", "")
	// NamespaceNotAllowed means that a namespaced target names a source in another namespace, and that source is missing or
	// does not allow the target's namespace.
	NamespaceNotAllowed = reason("NamespaceNotAllowed", Refused, Event, "", "")

	// KeyMissing means that the source has no ca.crt, as with an ACME issuer, or lacks the key that cainjector.dev/ca-key
	// names.
	KeyMissing = reason(sources.ReasonKeyMissing, Refused, Event, "", "")
	// InvalidCA means that the source's data holds no certificate that Go can read.
	InvalidCA = reason(sources.ReasonInvalidCA, Refused, Event, "", "")
	CAExpired = reason(sources.ReasonExpired, Refused, Event,
		"Every certificate in {source} has expired, the last at {time}",
		"Renew the CA")
	CADistrusted = reason("CADistrusted", Refused, Event,
		"The distrusted {certificates} is all that there is in {source}, and the injector never empties a bundle",
		"Put a new CA in the source. The distrusted CA then leaves the bundle at once, "+
			"so calls fail to any server that still presents a certificate from that CA")
	DistrustedCAStays = cause("DistrustedCAStays", CADistrusted,
		"The distrusted {certificates} stays in the target, "+
			"because a bundle holds nothing else and there is no CA to replace it ({reason}: {refusal})",
		"Then issue the server's certificate again from a new CA")
	RevocationUnconfirmed = cause("RevocationUnconfirmed", CADistrusted,
		"The write would add {certificates}, which the unconfirmed {object} revokes", "")
	// BundleTooLarge means that the target cannot hold the bundle. No write is tried until the target or its source changes.
	BundleTooLarge = reason("BundleTooLarge", Refused, Event,
		"The write would take {size}, and the limit is {limit}: "+sizes, shrink)
	WriteTooLarge = cause("WriteTooLarge", BundleTooLarge,
		"The API server rejected a write of {size} as too large ({error}): "+sizes, shrink)

	WritePending = reason("WritePending", Refused, CommandOnly, "The target is not up to date with {source}", checkInjector)
	OtherPEMHeld = cause("OtherPEMHeld", WritePending,
		"The target is not up to date with {source}, and holds PEM that is not a certificate", checkInjector)
	// WriteRejected means that RBAC or a policy denies the patch. The injector tries again every 30 seconds.
	WriteRejected = reason("WriteRejected", Refused, Event,
		"The API server rejected the write: {error}",
		"Correct the target, or exempt the injector from the policy that denies the write")
	WriteDiscarded = cause("WriteDiscarded", WriteRejected,
		"The API server accepted the write and discarded it",
		"Check that the field is in the kind's schema, and that no mutating webhook resets it")
	// WriteFailed means that patches of the target have been failing for 10 seconds.
	WriteFailed = reason("WriteFailed", Refused, Event,
		"Writing the target keeps failing: {error}",
		"Check the API server and the admission webhooks for this kind. The injector keeps trying")
	WithdrawalBlocked = reason("WithdrawalBlocked", Refused, Event,
		"The retention of {certificates} has ended, but nothing is removed while a PEM block in {source} cannot be read",
		"Repair or remove the broken block in {source}")
)

const (
	sizes         = "the source's {certificates} take {bytes} in each of {fields}, beside {rest} of other content"
	shrink        = "Use a source with fewer certificates, or split the target"
	checkInjector = "If this lasts, check that the injector is running and leads, and read the target's Events"
)

// The warnings and notes on a target that is injected.
var (
	// CAInjected means that the injector has changed the target's bundle. It is the reason of a Normal Event.
	CAInjected = reason("CAInjected", Note, Event, "", "")
	// WriteConflict means that another writer keeps undoing the bundle. After five repairs the injector slows down, to one
	// repair in 35 seconds, until two minutes pass without a conflict. A change of the source is never held back.
	WriteConflict = reason("WriteConflict", Warning, Event,
		"{manager} keeps undoing the CA bundle, so repairs have been slowed down",
		"Remove the CA field from that writer's manifest, or have the writer ignore the field and the annotation cainjector.dev/retired")
	CertManagerInjectorRunning = reason("CertManagerInjectorRunning", Warning, Event,
		"cert-manager's own injector also writes this target, and its field ownership can break upgrades",
		"Turn cert-manager's injector off: upgrade cert-manager's chart with `--set cainjector.enabled=false`, "+
			"or scale its cert-manager-cainjector Deployment to 0")
	// InjectorScaledToZero means that every injector's Deployment has 0 replicas.
	InjectorScaledToZero = reason("InjectorScaledToZero", Warning, CommandOnly,
		"No injector runs, because the {workload} is scaled to 0", "")
	CertManagerOwnership = reason("CertManagerOwnership", Note, CommandOnly,
		"cert-manager's own injector owns fields of the target, "+
			"so an upgrade that removes or renames a webhook fails with an error such as 'sideEffects: Required value'",
		"Turn cert-manager's injector off. cainjector clears that ownership once the other injector's Lease has ended")
	SharedOwnership = reason("SharedOwnership", Note, CommandOnly,
		"The field manager {managers} also owns the CA field, so its next upgrade may undo the bundle or conflict",
		"Omit the CA field from the chart or manifest")

	MultipleSources = reason("MultipleSources", Warning, Event,
		"The target names several sources: {first} wins over {others}",
		"Remove all but one of these annotations")
	PrivateKeyInSource = reason("PrivateKeyInSource", Warning, Event,
		"There is a private key in {source}. The key is never injected",
		"Remove the private key from {source}, and replace the CA if another tool has published the key")
	BrokenPEMBlock = reason("BrokenPEMBlock", Warning, Event,
		"Skipped {blocks} in {source}. Meanwhile no certificate is removed from the target",
		"{remedy}")
	DistrustedCAInSource = reason("DistrustedCAInSource", Warning, Event,
		"The distrusted {certificates} is still in {source}. It is not injected",
		"Remove the distrusted CA from {source}, and reissue any certificate that the CA signed")
	InvalidFingerprint = reason("InvalidFingerprint", Warning, Event,
		"cainjector.dev/distrust on {object} lists {item}, which distrusts nothing: {error}",
		"Copy the whole fingerprint from the column FINGERPRINTS")
	AnnotationOnCertificate = reason("AnnotationOnCertificate", Warning, Event,
		"{certificate} has the annotation {key}, which has no effect there",
		"Move {key} to the target, or to the Certificate's spec.secretTemplate.annotations so that it reaches the Secret")

	RetiredCALimit = reason("RetiredCALimit", Warning, Event,
		"A bundle keeps at most {limit} retired CAs, so {certificates} is removed before its retention ends",
		"Check that no server still depends on the removed CA. Set a shorter retention, or use a CA that lasts longer")
	NoOverlap = reason("NoOverlap", Note, CommandOnly,
		"The retention is 0s, set by {origin}, so rotations have no overlap and calls can fail during one",
		"Remove that setting. To revoke a CA, name it in --distrust or cainjector.dev/distrust instead")
	InvalidRetention = reason("InvalidRetention", Warning, Event,
		"cainjector.dev/retain on {object} is {value}, and counts as until-expiry",
		"Write until-expiry, until-unused, or a duration such as 0s, 90m or 48h")
	RetentionUnsupported = reason("RetentionUnsupported", Warning, Event,
		untilExpiry+"the injector does not check servers",
		"Run the injector with --verify-interval, or set a duration as the retention")
	RetentionOfDeclaredKind = cause("RetentionOfDeclaredKind", RetentionUnsupported,
		untilExpiry+"the servers of a declared kind are not known", setDuration)
	RetentionOfExcluded = cause("RetentionOfExcluded", RetentionUnsupported,
		untilExpiry+"--exclude leaves the target's servers unchecked", setDuration)
	HiddenServers = cause("HiddenServers", RetentionUnsupported,
		untilExpiry+"{name} can hide any number of servers", setDuration)
	RestartNotEnabled = reason("RestartNotEnabled", Warning, Event,
		"cainjector.dev/restart has no effect, because the injector restarts nothing",
		"Run the injector with --restart-stale-servers=annotated, or remove the annotation")
	InvalidRestart = cause("InvalidRestart", RestartNotEnabled,
		"cainjector.dev/restart is {value}, and counts as false", `Write "true" or "false"`)
)

const (
	untilExpiry = "The retention until-unused counts as until-expiry, because "
	setDuration = "Set a duration as the target's retention instead"
)
