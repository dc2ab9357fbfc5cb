package finding

import "github.com/cainjector/cainjector/pkg/sources"

// Why a target is not injected. A reason with an empty sentence is worded by the source that refuses.
var (
	TargetNotFound = reason("TargetNotFound", Refused, CommandOnly, "The target does not exist", "Create it, or correct the name")
	KindNotServed  = cause("KindNotServed", TargetNotFound, "The API server does not serve the kind", "Install its CRD")
	NameUnknown    = cause("NameUnknown", TargetNotFound,
		"No webhook, APIService or CRD with a conversion webhook is named {name} or calls it, and no kind is so named",
		"Check the name and the context")
	NameNotSelected = cause("NameNotSelected", TargetNotFound, "No target that matches the selector {selector} has the name {name}",
		"Check the name, or leave out the selector")
	APINotRegistered = cause("APINotRegistered", TargetNotFound, "No APIService registers a server for the API {name}",
		"Install its server, such as metrics-server for metrics.k8s.io, or check the context")
	NameOnlyCounted = cause("NameOnlyCounted", TargetNotFound,
		"No object lists a webhook named {name}, yet the API server has made {calls} to it, of which {failures} failed",
		"Unless it has been deleted since, it comes from the manifest files in the API server's admission configuration: look there")
	NotAnnotated = reason("NotAnnotated", Refused, CommandOnly,
		"The target names no source", "Annotate it, for example with "+sources.CertificateAnnotation)
	NotSelected = cause("NotSelected", NotAnnotated, "The target does not match its kind's selector {selector}", "Label it")

	InvalidReference = reason(sources.ReasonInvalidReference, Refused, Event, "", "")
	OnlyDistrust     = cause("OnlyDistrust", InvalidReference, "The target has cainjector.dev/distrust, and names no source",
		"Name one, as with "+sources.CertificateAnnotation+", or remove the annotation")
	WrongAnnotation   = reason(sources.ReasonWrongAnnotation, Refused, Event, "", "")
	InvalidKey        = reason(sources.ReasonInvalidKey, Refused, Event, "", "")
	UnknownAnnotation = reason("UnknownAnnotation", Warning, Event,
		"{object} has the unknown annotation {key}, which has no effect", "Remove it, or correct it to one of {keys}")
	RetiredPrefix = cause("RetiredPrefix", UnknownAnnotation,
		"{object} has the annotation {key}, whose prefix is retired and has no effect", "Write {current} instead")
	TargetUnsuitable = reason("TargetUnsuitable", Refused, Event, "The object cannot be read: {error}", "Report this as a bug")
	FieldNotText     = cause("FieldNotText", TargetUnsuitable,
		"The field {field} is not a string, and a CA bundle would destroy what it holds", "Correct the kind's fields in --extra-kinds")
	ServedLocally = cause("ServedLocally", TargetUnsuitable,
		"The APIService has no spec.service, so it is served locally and cannot take a CA bundle", "Set spec.service, or remove the annotation")
	SkipsVerification = cause("SkipsVerification", TargetUnsuitable,
		"The APIService has spec.insecureSkipTLSVerify: true, which rules out a CA bundle", "Set it to false, or remove the annotation")
	SourceCycle = reason("SourceCycle", Refused, Event,
		"The target is its own source: {source} is written from the target, directly or through other targets",
		"Point it at the object that the CA comes from")

	SourceNotFound    = reason(sources.ReasonNotFound, Refused, Event, "", "")
	SourceNotServed   = reason(sources.ReasonNotServed, Refused, Event, "", "")
	SourceForbidden   = reason(sources.ReasonForbidden, Refused, Event, "", "")
	SourceDisabled    = reason(sources.ReasonDisabled, Refused, Event, "", "")
	SourceOutOfScope  = reason(sources.ReasonOutOfScope, Refused, Event, "", "")
	WatchLimitReached = reason(sources.ReasonLimitReached, Refused, Event, "", "")
	SourceUnavailable = reason(sources.ReasonUnavailable, Refused, Event,
		"A read keeps failing: {error}", "Check the API server; the injector keeps trying")
	ConsentMissing      = reason(sources.ReasonNoConsent, Refused, Event, "", "")
	SecretMismatch      = reason(sources.ReasonSecretMismatch, Refused, Event, "", "")
	NamespaceNotAllowed = reason("NamespaceNotAllowed", Refused, Event, "", "")

	KeyMissing = reason(sources.ReasonKeyMissing, Refused, Event, "", "")
	// InvalidCA has one of the causes that Unusable gives.
	InvalidCA = reason(sources.ReasonInvalidCA, Refused, Event, "", "")
	CAExpired = reason(sources.ReasonExpired, Refused, Event,
		"Every certificate in {source} has expired, the last at {time}", "Renew the CA")
	CADistrusted = reason("CADistrusted", Refused, Event,
		"There is nothing but the distrusted {certificates} in {source}, and a field is never emptied",
		"Reissue what it holds from a new CA; for a Certificate, with `cmctl renew`")
	DistrustedCAStays = cause("DistrustedCAStays", CADistrusted,
		"The distrusted {certificates} stays, because it is all that a field holds and there is no CA to put in its place ({reason}: {refusal})",
		"Then reissue the server's certificate from a new CA")
	RevocationUnconfirmed = cause("RevocationUnconfirmed", CADistrusted,
		"The write would add {certificates}, which the unconfirmed {object} revokes", "")
	BundleTooLarge = reason("BundleTooLarge", Refused, Event, "The write would take {size}, and the limit is {limit}: "+sizes, shrink)
	WriteTooLarge  = cause("WriteTooLarge", BundleTooLarge, "The API server rejected a write of {size} as too large ({error}): "+sizes, shrink)

	WritePending = reason("WritePending", Refused, CommandOnly, "The target is not up to date with {source}", checkInjector)
	OtherPEMHeld = cause("OtherPEMHeld", WritePending,
		"The target is not up to date with {source}, and holds PEM that is not a certificate", checkInjector)
	WriteRejected = reason("WriteRejected", Refused, Event,
		"The API server rejected the write: {error}", "Correct the target, or exempt the injector from the policy that denies it")
	WriteDiscarded = cause("WriteDiscarded", WriteRejected, "The API server accepted the write and discarded it",
		"Check that the field is in the kind's schema, and that no mutating webhook resets it")
	WriteFailed = reason("WriteFailed", Refused, Event, "Writing the target keeps failing: {error}",
		"Check the API server and the admission webhooks for this kind; the injector keeps trying")
	WithdrawalBlocked = reason("WithdrawalBlocked", Refused, Event,
		"The retention of {certificates} is over, but nothing is removed while a block in {source} cannot be read", "Repair or remove that block")
)

const (
	sizes         = "the source's {certificates} take {bytes} in each of {fields}, beside {rest} of other content"
	shrink        = "Use a source with fewer certificates, or split the target"
	checkInjector = "If this lasts, check that the injector is running and leads, and read the target's Events"
)

// The warnings and notes on a target that is injected.
var (
	CAInjected    = reason("CAInjected", Note, Event, "", "")
	WriteConflict = reason("WriteConflict", Warning, Event, "{manager} keeps undoing the CA bundle, so repairs have been slowed down",
		"Remove the CA field from its manifest, or have it ignore the field and the annotation cainjector.dev/retired")
	CertManagerInjectorRunning = reason("CertManagerInjectorRunning", Warning, Event,
		"cert-manager's own injector also writes this target, and its field ownership can break upgrades",
		"Turn it off: upgrade cert-manager's chart with `--set cainjector.enabled=false`, or scale its cert-manager-cainjector Deployment to 0")
	InjectorScaledToZero = reason("InjectorScaledToZero", Warning, CommandOnly, "No injector runs, because the {workload} is scaled to 0", "")
	CertManagerOwnership = reason("CertManagerOwnership", Note, CommandOnly, "cert-manager's own injector owns fields of the target, "+
		"so an upgrade that removes or renames a webhook fails, as with 'sideEffects: Required value'",
		"Turn that injector off. cainjector clears its ownership once that injector's Lease has ended")
	SharedOwnership = reason("SharedOwnership", Note, CommandOnly,
		"The field manager {managers} also owns the CA field, so its next upgrade may undo the bundle or conflict",
		"Omit the field from the chart or manifest")

	MultipleSources = reason("MultipleSources", Warning, Event,
		"The target names several sources: {first} wins over {others}", "Remove all but one")
	PrivateKeyInSource = reason("PrivateKeyInSource", Warning, Event,
		"There is a private key in {source}; it is never injected", "Remove it, and replace the CA if another tool has published it")
	BrokenPEMBlock = reason("BrokenPEMBlock", Warning, Event,
		"Skipped {blocks} in {source}; meanwhile no certificate is removed from the target", "{remedy}")
	DistrustedCAInSource = reason("DistrustedCAInSource", Warning, Event,
		"The distrusted {certificates} is still in {source}; it is not injected",
		"Remove it from there, and reissue any certificate that it signed")
	InvalidFingerprint = reason("InvalidFingerprint", Warning, Event,
		"cainjector.dev/distrust on {object} lists {item}, which distrusts nothing: {error}", "Copy the whole fingerprint from the list")
	AnnotationOnCertificate = reason("AnnotationOnCertificate", Warning, Event,
		"{certificate} has the annotation {key}, which has no effect there",
		"Move it to spec.secretTemplate.annotations, so that it reaches the Secret, or to the target")

	RetiredCALimit = reason("RetiredCALimit", Warning, Event,
		"A field keeps at most {limit} retired CAs, so {certificates} leaves before its time",
		"Check that no server still depends on it, and set a shorter retention or a CA that lasts longer")
	NoOverlap = reason("NoOverlap", Note, CommandOnly,
		"The retention is 0s, set by {origin}, so rotations have no overlap and calls can fail during one",
		"Remove that setting; to revoke a CA, name it in --distrust or cainjector.dev/distrust")
	InvalidRetention = reason("InvalidRetention", Warning, Event, "cainjector.dev/retain on {object} is {value}, and counts as until-expiry",
		"Write until-expiry, until-unused, or a duration such as 0s, 90m or 48h")
	RetentionUnsupported = reason("RetentionUnsupported", Warning, Event,
		untilExpiry+"the injector does not check servers", "Run it with --verify-interval, or set a duration instead")
	RetentionOfDeclaredKind = cause("RetentionOfDeclaredKind", RetentionUnsupported,
		untilExpiry+"the servers of a declared kind are not known", setDuration)
	RetentionOfExcluded = cause("RetentionOfExcluded", RetentionUnsupported,
		untilExpiry+"--exclude leaves the target's servers unchecked", setDuration)
	HiddenServers     = cause("HiddenServers", RetentionUnsupported, untilExpiry+"{name} can hide any number of servers", setDuration)
	RestartNotEnabled = reason("RestartNotEnabled", Warning, Event,
		"cainjector.dev/restart has no effect, because the injector restarts nothing",
		"Run it with --restart-stale-servers=annotated, or remove the annotation")
	InvalidRestart = cause("InvalidRestart", RestartNotEnabled, "cainjector.dev/restart is {value}, and counts as false",
		`Write "true" or "false"`)
)

const (
	untilExpiry = "The retention until-unused counts as until-expiry, because "
	setDuration = "Set a duration on the target instead"
)
