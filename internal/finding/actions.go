package finding

// Action is what a fix asks a person to do, when only that person knows the right value. A finding is often made before its
// objects are known, so it carries the action until a later step turns the action into a Hint.
type Action string

// The actions that a fix can ask for.
const (
	EditTarget   Action = "EditTarget"
	EditService  Action = "EditService"
	EditWorkload Action = "EditWorkload"
	// ReplaceSourceData changes the data that a source holds.
	ReplaceSourceData Action = "ReplaceSourceData"
	// EditCertificate changes what the server's certificate is issued for. Reissue has the certificate issued again as it is.
	EditCertificate Action = "EditCertificate"
	Reissue         Action = "Reissue"

	ReadTargetEvents Action = "ReadTargetEvents"
	ReadServerLog    Action = "ReadServerLog"
)

// actions has the action of each cause whose declared fix asks for one.
var actions = byCause(map[Action][]Cause{
	EditTarget: {
		// The bundle is wrong, and nothing injects it.
		Cause(BundleExpired), Cause(BundleEmpty), Cause(BundleExpiringSoon), Cause(BundlePinsLeaf), Cause(PrivateKeyInBundle),
		NoPublicCA, PinnedLeafRenewed, TrustedUnmanaged, TrustedByOpenSSL,
		// The webhook or the APIService is configured wrongly.
		PathNotServed, Cause(MatchConditionFailed), URLNamesService, URLNamesMissingService,
		Cause(ServiceNotFound), SeveralServicesFit, Cause(ServicePortNotFound), ServedLocally, SkipsVerification,
		// The annotations name no source that can be injected.
		Cause(NotAnnotated), NotSelected, Cause(InvalidReference), OnlyDistrust, Cause(InvalidKey), Cause(KeyMissing),
		Cause(WrongAnnotation), Cause(MultipleSources), Cause(SourceCycle), Cause(SourceNotFound), Cause(SourceNotServed),
		Cause(SourceDisabled), Cause(SecretMismatch), Cause(NamespaceNotAllowed), Cause(BundleTooLarge), WriteTooLarge,
		// The annotation for the retention or for restarts needs another value.
		Cause(RetiredCALimit), Cause(RetentionUnsupported), RetentionOfDeclaredKind, RetentionOfExcluded, HiddenServers, InvalidRestart,
	},
	EditService: {NoSelector, Cause(ServerNotListening), Cause(TargetPortNotDeclared)},
	EditWorkload: {
		CAPerReplica, Cause(ServerRejectsAPIServer), Cause(ClientCertificateRequired), Cause(ServerHandshakeFailed),
	},
	ReplaceSourceData: {
		notPEM, pemMisformatted, pemDamaged, formatUnsupported, onlyPrivateKey, placeholder, encodedAsDER, encodedTwice,
		Cause(CAExpired), Cause(CADistrusted), Cause(WithdrawalBlocked), Cause(PrivateKeyInSource), Cause(BrokenPEMBlock),
		Cause(DistrustedCAInSource), Cause(StillTrusted),
	},
	EditCertificate: {Cause(ServerNameMismatch), OnlyCommonName, Cause(ServerCertificateWrongUsage), Cause(ServerCertificateInvalid)},
	Reissue: {
		Cause(ServerUntrusted), IssuerDistrusted, Cause(ServerCertificateWeakSignature), Cause(ServerIssuerInvalid), IssuerUnreadable,
		IssuerKeyRejected, Cause(ServerCertificateExpired), IssuerExpired, Cause(ServerCertificateNotYetValid), IssuerNotYetValid,
		Cause(ServerCertificateExpiring), IssuerExpiring, Cause(RetiredCALeaving), Cause(RevokedCAInUse),
	},
	ReadTargetEvents: {Cause(WritePending), OtherPEMHeld, TrustedUntilWritten},
	ReadServerLog:    {Cause(CallsFailing), ServerSilent, Cause(ServerUnreachable), DiscoveryStale},
})

// hints has the hints that name no object of the finding, and so need no action.
var hints = map[Cause]Hint{
	ClusterIPUnreachable: findKubeProxy, CallTimedOut: findKubeProxy,
	FailureAmbiguous: readAPIServerLog, ProxyErrorUnknown: readAPIServerLog,
}

var (
	findKubeProxy    = Hint{"To see whether kube-proxy runs on every node", Kubectl("get", "daemonsets", "--all-namespaces")}
	readAPIServerLog = Hint{
		"To read the log of an API server that runs as a Pod, as with kubeadm",
		Kubectl("logs", "-n", "kube-system", "-l", "component=kube-apiserver", "--tail=200"),
	}
)

func byCause(byAction map[Action][]Cause) map[Cause]Action {
	inverse := map[Cause]Action{}
	for action, causes := range byAction {
		for _, cause := range causes {
			inverse[cause] = action
		}
	}
	return inverse
}
