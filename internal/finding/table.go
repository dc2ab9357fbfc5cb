package finding

import "github.com/cainjector/cainjector/pkg/sources"

// The reasons, in the order of the table. Their values are promises: they are in Events, metrics and JSON.
const (
	ServerUntrusted                Reason = "ServerUntrusted"
	ServerCertificateWeakSignature Reason = "ServerCertificateWeakSignature"
	ServerIssuerInvalid            Reason = "ServerIssuerInvalid"
	NotAnnotated                   Reason = "NotAnnotated"
	TargetNotFound                 Reason = "TargetNotFound"
	WritePending                   Reason = "WritePending"
	ServingCertificateUntrusted    Reason = "ServingCertificateUntrusted"

	ServerCertificateExpired     Reason = "ServerCertificateExpired"
	ServerCertificateNotYetValid Reason = "ServerCertificateNotYetValid"

	ServerNameMismatch             Reason = "ServerNameMismatch"
	ServingCertificateNameMismatch Reason = "ServingCertificateNameMismatch"

	ServerCertificateWrongUsage Reason = "ServerCertificateWrongUsage"
	ServerCertificateInvalid    Reason = "ServerCertificateInvalid"

	ServiceNotFound     Reason = "ServiceNotFound"
	ServicePortNotFound Reason = "ServicePortNotFound"
	ServiceHeadless     Reason = "ServiceHeadless"
	ServiceExternalName Reason = "ServiceExternalName"
	NoEndpoints         Reason = "NoEndpoints"
	NotCalled           Reason = "NotCalled"

	ServerUnreachable         Reason = "ServerUnreachable"
	ServerNotListening        Reason = "ServerNotListening"
	ServerRejectsAPIServer    Reason = "ServerRejectsAPIServer"
	ServerIntercepted         Reason = "ServerIntercepted"
	APIServerUsesProxy        Reason = "APIServerUsesProxy"
	ServerBlocked             Reason = "ServerBlocked"
	ClientCertificateRequired Reason = "ClientCertificateRequired"
	ServerHandshakeFailed     Reason = "ServerHandshakeFailed"
	ServerNotChecked          Reason = "ServerNotChecked"
	UnverifiedServer          Reason = "UnverifiedServer"
	APIServerPathNotChecked   Reason = "APIServerPathNotChecked"
	ControlPlaneURL           Reason = "ControlPlaneURL"
	ServerCallFailed          Reason = "ServerCallFailed"
	CallInconclusive          Reason = "CallInconclusive"
	CallSkipped               Reason = "CallSkipped"
	LastEvent                 Reason = "LastEvent"
	CallsFailing              Reason = "CallsFailing"
	ConversionFailed          Reason = "ConversionFailed"
	ManyCallsFailed           Reason = "ManyCallsFailed"
	CloseToTimeout            Reason = "CloseToTimeout"
	AllCallsFailed            Reason = "AllCallsFailed"

	ServerCertificateStale Reason = "ServerCertificateStale"
	RestartStarted         Reason = "RestartStarted"
	RestartSucceeded       Reason = "RestartSucceeded"
	RestartUnconfirmed     Reason = "RestartUnconfirmed"
	RestartFailed          Reason = "RestartFailed"
	RetiredCAInUse         Reason = "RetiredCAInUse"
	RevokedCAInUse         Reason = "RevokedCAInUse"
	BundlePinsLeaf         Reason = "BundlePinsLeaf"
	SystemRoots            Reason = "SystemRoots"

	BlocksOwnPods    Reason = "BlocksOwnPods"
	StartupCycle     Reason = "StartupCycle"
	RotationCycle    Reason = "RotationCycle"
	StartupUndecided Reason = "StartupUndecided"
	NeverStarts      Reason = "NeverStarts"
	TimeoutsTooLong  Reason = "TimeoutsTooLong"
	BlocksNodes      Reason = "BlocksNodes"
	DrainRisk        Reason = "DrainRisk"

	BundleExpired         Reason = "BundleExpired"
	BundleInvalid         Reason = "BundleInvalid"
	BundleEmpty           Reason = "BundleEmpty"
	BundleExpiringSoon    Reason = "BundleExpiringSoon"
	PrivateKeyInBundle    Reason = "PrivateKeyInBundle"
	InsecureSkipTLSVerify Reason = "InsecureSkipTLSVerify"
	APIServiceUnavailable Reason = "APIServiceUnavailable"

	InvalidReference         = sources.ReasonInvalidReference
	WrongAnnotation          = sources.ReasonWrongAnnotation
	UnknownAnnotation Reason = "UnknownAnnotation"
	InvalidKey               = sources.ReasonInvalidKey
	TargetUnsuitable  Reason = "TargetUnsuitable"
	SourceCycle       Reason = "SourceCycle"

	SourceNotFound    = sources.ReasonNotFound
	SourceNotServed   = sources.ReasonNotServed
	SourceForbidden   = sources.ReasonForbidden
	SourceDisabled    = sources.ReasonDisabled
	SourceOutOfScope  = sources.ReasonOutOfScope
	SourceUnavailable = sources.ReasonUnavailable
	WatchLimitReached = sources.ReasonLimitReached

	ConsentMissing             = sources.ReasonNoConsent
	SecretMismatch             = sources.ReasonSecretMismatch
	NamespaceNotAllowed Reason = "NamespaceNotAllowed"

	KeyMissing            = sources.ReasonKeyMissing
	InvalidCA             = sources.ReasonInvalidCA
	CADistrusted   Reason = "CADistrusted"
	BundleTooLarge Reason = "BundleTooLarge"
	CAExpired             = sources.ReasonExpired

	WriteRejected     Reason = "WriteRejected"
	WithdrawalBlocked Reason = "WithdrawalBlocked"
	WriteFailed       Reason = "WriteFailed"
	WriteConflict     Reason = "WriteConflict"

	CertManagerInjectorRunning Reason = "CertManagerInjectorRunning"
	CertManagerOwnership       Reason = "CertManagerOwnership"
	SharedOwnership            Reason = "SharedOwnership"

	MultipleSources         Reason = "MultipleSources"
	PrivateKeyInSource      Reason = "PrivateKeyInSource"
	BrokenPEMBlock          Reason = "BrokenPEMBlock"
	RetiredCALimit          Reason = "RetiredCALimit"
	RetentionUnsupported    Reason = "RetentionUnsupported"
	DistrustedCAInSource    Reason = "DistrustedCAInSource"
	InvalidFingerprint      Reason = "InvalidFingerprint"
	AnnotationOnCertificate Reason = "AnnotationOnCertificate"
	NoOverlap               Reason = "NoOverlap"
	StillTrusted            Reason = "StillTrusted"
	InvalidRetention        Reason = "InvalidRetention"
	RestartNotEnabled       Reason = "RestartNotEnabled"
	CAInjected              Reason = "CAInjected"

	WrongNamespace          Reason = "WrongNamespace"
	CertificateNameMismatch Reason = "CertificateNameMismatch"
	BundleInManifest        Reason = "BundleInManifest"
	AnnotationNotString     Reason = "AnnotationNotString"
	UnfilledVariable        Reason = "UnfilledVariable"
	NameMisspelt            Reason = "NameMisspelt"
	SelectorMatchesNothing  Reason = "SelectorMatchesNothing"
	TargetPortNotDeclared   Reason = "TargetPortNotDeclared"
	OtherSecretMounted      Reason = "OtherSecretMounted"
	ManifestInvalid         Reason = "ManifestInvalid"
	CertificateRenamed      Reason = "CertificateRenamed"
)

// table says what is true of each reason, under its heading in docs/troubleshooting.md.
var table = []section{
	{"Calls fail with `x509: certificate signed by unknown authority`", []row{
		{ServerUntrusted, CallsFail, Event},
		{ServerCertificateWeakSignature, CallsFail, Event},
		{ServerIssuerInvalid, CallsFail, Event},
		{NotAnnotated, Refused, CommandOnly},
		{TargetNotFound, Refused, CommandOnly},
		{WritePending, Refused, CommandOnly},
		{ServingCertificateUntrusted, Note, CommandOnly},
	}},
	{"Calls fail with `x509: certificate has expired or is not yet valid`", []row{
		{ServerCertificateExpired, CallsFail, Event},
		{ServerCertificateNotYetValid, CallsFail, Event},
	}},
	{"Calls fail with `x509: certificate is valid for …, not …`", []row{
		{ServerNameMismatch, CallsFail, Event},
		{ServingCertificateNameMismatch, Note, CommandOnly},
	}},
	{"Calls fail with `x509: certificate specifies an incompatible key usage`", []row{
		{ServerCertificateWrongUsage, CallsFail, Event},
		{ServerCertificateInvalid, CallsFail, Event},
	}},
	{"Calls fail with `service \"…\" not found` or `no endpoints available for service`", []row{
		{ServiceNotFound, CallsFail, Event},
		{ServicePortNotFound, CallsFail, Event},
		{ServiceHeadless, Unknown, Event},
		{ServiceExternalName, Note, CommandOnly},
		{NoEndpoints, CallsFail, Event},
		{NotCalled, Note, CommandOnly},
	}},
	{"Calls fail with `connection refused`, `context deadline exceeded` or `tls: …`", []row{
		{ServerUnreachable, CallsMayFail, Series},
		{ServerNotListening, CallsFail, Event},
		{ServerRejectsAPIServer, CallsFail, Event},
		{ServerIntercepted, CallsFail, Event},
		{ServerBlocked, CallsFail, Event},
		{ClientCertificateRequired, Unknown, Event},
		{ServerHandshakeFailed, CallsFail, Event},
		{ServerNotChecked, Unknown, Series},
		{UnverifiedServer, Unknown, Event},
		{APIServerPathNotChecked, Unknown, CommandOnly},
		{APIServerUsesProxy, Unknown, CommandOnly},
		{ControlPlaneURL, OutOfReach, CommandOnly},
		{ServerCallFailed, CallsFail, Event},
		{CallInconclusive, Unknown, CommandOnly},
		{CallSkipped, Unknown, CommandOnly},
		{LastEvent, Note, CommandOnly},
		{CallsFailing, CallsFail, CommandOnly},
		{ConversionFailed, CallsFail, CommandOnly},
		{AllCallsFailed, Warning, CommandOnly},
		{ManyCallsFailed, Warning, CommandOnly},
		{CloseToTimeout, Warning, CommandOnly},
	}},
	{"Calls work, with a remark on a server", []row{
		{ServerCertificateStale, CallsWillFail, Event},
		{RestartStarted, Note, Event},
		{RestartSucceeded, Note, Event},
		{RestartUnconfirmed, Warning, Event},
		{RestartFailed, CallsWillFail, Event},
		{RetiredCAInUse, Note, CommandOnly},
		{RevokedCAInUse, CallsWillFail, CommandOnly},
		{BundlePinsLeaf, CallsWillFail, Series},
		{SystemRoots, Note, CommandOnly},
	}},
	{"The cluster would not come back from a cold start", []row{
		{BlocksOwnPods, Note, CommandOnly},
		{StartupCycle, Note, CommandOnly},
		{RotationCycle, Note, CommandOnly},
		{StartupUndecided, Note, CommandOnly},
		{NeverStarts, Note, CommandOnly},
		{TimeoutsTooLong, Note, CommandOnly},
		{BlocksNodes, Note, CommandOnly},
		{DrainRisk, Note, CommandOnly},
	}},
	{"A bundle that nobody injects is wrong", []row{
		{BundleExpired, CallsFail, Series},
		{BundleInvalid, CallsFail, Series},
		{BundleEmpty, CallsFail, Series},
		{BundleExpiringSoon, Note, CommandOnly},
		{PrivateKeyInBundle, Note, CommandOnly},
		{InsecureSkipTLSVerify, Note, CommandOnly},
		{APIServiceUnavailable, Note, CommandOnly},
	}},
	{"The annotation is refused", []row{
		{InvalidReference, Refused, Event},
		{WrongAnnotation, Refused, Event},
		{UnknownAnnotation, Warning, Event},
		{InvalidKey, Refused, Event},
		{TargetUnsuitable, Refused, Event},
		{SourceCycle, Refused, Event},
	}},
	{"The source cannot be read", []row{
		{SourceNotFound, Refused, Event},
		{SourceNotServed, Refused, Event},
		{SourceForbidden, Refused, Event},
		{SourceDisabled, Refused, Event},
		{SourceOutOfScope, Refused, Event},
		{SourceUnavailable, Refused, Event},
		{WatchLimitReached, Refused, Event},
	}},
	{"The source does not consent", []row{
		{ConsentMissing, Refused, Event},
		{SecretMismatch, Refused, Event},
		{NamespaceNotAllowed, Refused, Event},
	}},
	{"The source holds no usable CA", []row{
		{KeyMissing, Refused, Event},
		{InvalidCA, Refused, Event},
		{CADistrusted, Refused, Event},
		{BundleTooLarge, Refused, Event},
		{CAExpired, Refused, Event},
	}},
	{"A target stays `OutOfDate`", []row{
		{WriteRejected, Refused, Event},
		{WithdrawalBlocked, Refused, Event},
		{WriteFailed, Refused, Event},
		{WriteConflict, Warning, Event},
	}},
	{"An upgrade fails, or wipes the bundle", []row{
		{CertManagerInjectorRunning, Warning, Event},
		{CertManagerOwnership, Note, CommandOnly},
		{SharedOwnership, Note, CommandOnly},
	}},
	{"The target is injected, with a warning", []row{
		{MultipleSources, Warning, Event},
		{PrivateKeyInSource, Warning, Event},
		{BrokenPEMBlock, Warning, Event},
		{RetiredCALimit, Warning, Event},
		{RetentionUnsupported, Warning, Event},
		{DistrustedCAInSource, Warning, Event},
		{InvalidFingerprint, Warning, Event},
		{AnnotationOnCertificate, Warning, Event},
		{NoOverlap, Note, CommandOnly},
		{StillTrusted, Refused, CommandOnly},
		{InvalidRetention, Warning, Event},
		{RestartNotEnabled, Warning, Event},
		{CAInjected, Note, Event},
	}},
	{"`check` finds a mistake in a manifest", []row{
		{WrongNamespace, CallsFail, CommandOnly},
		{CertificateNameMismatch, CallsFail, CommandOnly},
		{BundleInManifest, Warning, CommandOnly},
		{AnnotationNotString, Refused, CommandOnly},
		{UnfilledVariable, Warning, CommandOnly},
		{NameMisspelt, Warning, CommandOnly},
		{SelectorMatchesNothing, Warning, CommandOnly},
		{TargetPortNotDeclared, CallsFail, CommandOnly},
		{OtherSecretMounted, Warning, CommandOnly},
		{ManifestInvalid, Refused, CommandOnly},
		{CertificateRenamed, Refused, CommandOnly},
	}},
}
