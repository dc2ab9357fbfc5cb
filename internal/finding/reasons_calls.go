package finding

// Why real calls fail.
var (
	ServerCallFailed = reason("ServerCallFailed", CallsFail, Event, "{failure}", "")
	PathNotServed    = cause("PathNotServed", ServerCallFailed,
		"The server has no handler at the path {path}", "Run a version of the server that has the handler, or correct the path in clientConfig")
	ImageOlderThanTarget = cause("ImageOlderThanTarget", ServerCallFailed,
		"The server's image {image} is older than the target, which is labelled as version {version}", "Run the image of that version")
	FrontProxyRejected = cause("FrontProxyRejected", ServerCallFailed,
		"The server does not accept the API server's front proxy certificate, and answers {status}",
		"Renew that certificate on each control plane node, from the CA in --requestheader-client-ca-file and for a name in "+
			"--requestheader-allowed-names. With kubeadm")
	ReplyRejected = cause("ReplyRejected", ServerCallFailed,
		"The server answers at {path} with an error, or with a reply that the API server rejects", ReadLog)
	DiscoveryStale = cause("DiscoveryStale", ServerCallFailed,
		"The API server's discovery of {api} is stale, though the APIService is Available",
		"Have its server answer GET /apis with its discovery document, or with 404. The API server asks again within a minute")
	PodJustReady = cause("PodJustReady", "", "Pod {pod} has only just become ready, so the request may have come too early",
		"Wait until the API server reaches the Pod")
	APICallNotMade = cause("APICallNotMade", ServerNotChecked, "A real call to the API could not be made", "")

	PatchFailed = reason("PatchFailed", CallsFail, CommandOnly, "The webhook returns a patch that does not apply",
		"Have the webhook add a map or a list itself, where the object lacks it, before it adds to that")
	MatchConditionFailed = reason("MatchConditionFailed", CallsFail, CommandOnly, "A matchCondition cannot be evaluated",
		"Have the expression test for each field that it reads, with has() or in")

	CallsFailing = reason("CallsFailing", CallsFail, CommandOnly, "Real calls fail",
		ReadLog+". If nothing arrives there, check the API server's way to it, and the API server's HTTPS_PROXY")
	ClusterIPUnreachable = cause("ClusterIPUnreachable", "",
		"Every replica is sound and reachable, and calls to the Service's cluster IP {ip} fail", checkClusterIP)
	CallTimedOut = cause("CallTimedOut", CallsFailing,
		"Every replica is sound and reachable, and calls time out: they are lost on the way to the cluster IP {ip}, or the handler hangs",
		checkClusterIP)
	HandlerTooSlow = cause("HandlerTooSlow", CallsFailing, "The handler at {path} does not answer within its timeout of {timeout}", "")
	HandlerAborts  = cause("HandlerAborts", CallsFailing, "The server ends the connection on a review at {path}, as after a panic", ReadLog)
	URLUnreachable = cause("URLUnreachable", CallsFailing, "{host} passes from here, and the API server's calls to it fail",
		"Check what that name resolves to on the control plane, and the firewalls and the HTTPS_PROXY between the two")
	CallsGoToProxy = cause("CallsGoToProxy", CallsFailing, "The API server sends its calls for {host} to its HTTPS_PROXY",
		"Add {domain} to the API server's NO_PROXY")
	AggregatedAPIFails = cause("AggregatedAPIFails", CallsFailing,
		"The webhook is called through the APIService {name}", "See to that APIService")
	FailureAmbiguous = cause("FailureAmbiguous", CallsFailing,
		"Real calls to this webhook or to another fail, and the API server does not say to which",
		"Read the API server's log, which has each call that failed")
	ContainerEnded = cause("ContainerEnded", "", "Container {container} of Pod {pod} has just ended ({how})", "Read its log")

	CloseToTimeout    = reason("CloseToTimeout", Warning, CommandOnly, "Real calls take {seconds} s of their {timeout}", "")
	ServerOutOfMemory = reason("ServerOutOfMemory", Warning, CommandOnly,
		"Container {container} of Pod {pod} was killed for its memory, and calls failed until it was back", RaiseMemoryLimit)

	ConversionFailed    = reason("ConversionFailed", CallsFail, CommandOnly, "The webhook fails to convert objects", ReadLog)
	ObjectUnconvertible = cause("ObjectUnconvertible", ConversionFailed, "The object {object} cannot be converted",
		"Correct or delete it in the version that it is stored in, or correct the webhook")
	APIServiceUnavailable = reason("APIServiceUnavailable", Note, CommandOnly, "The APIService is not Available",
		"Check its Service and Pods. Meanwhile discovery is incomplete, and namespaces cannot finish deleting")
)

// Why no real call was seen.
var (
	HandlerNotCalled  = reason("HandlerNotCalled", Note, CommandOnly, notCalled+"no request for it could be made", "")
	DryRunForbidden   = cause("DryRunForbidden", HandlerNotCalled, notCalled+"a dry run takes the same rights as a write", "")
	NoObjectSelected  = cause("NoObjectSelected", HandlerNotCalled, notCalled+"no object that it selects was found, or could be built", "")
	NoHarmlessRequest = cause("NoHarmlessRequest", HandlerNotCalled,
		notCalled+"only requests that we never make would reach it, such as a DELETE, a CONNECT or a write to an aggregated API", "")
	SideEffectsDeclared = cause("SideEffectsDeclared", HandlerNotCalled, notCalled+"its sideEffects rules out a dry run", "")
	RequestRejected     = cause("RequestRejected", HandlerNotCalled, notCalled+"our request was turned down before it got that far", "")
	RequestStopped      = cause("RequestStopped", HandlerNotCalled, notCalled+"the failure of {webhook} stopped our request first", "")
	CallNotCounted      = cause("CallNotCounted", HandlerNotCalled,
		"The handler may not have been called: our request passed, and no count of the API server's shows that it was", "")
	SampleNotConverted = cause("SampleNotConverted", HandlerNotCalled,
		"The handler was called only with an object that we built, and has not converted it. Its made-up values may be why", "")
)

// The findings that say whether an error that the user pasted still happens.
var (
	PassesNow     = reason("PassesNow", Note, CommandOnly, "Calls pass now", "")
	RequestDenied = reason("RequestDenied", Note, CommandOnly,
		"The error is no failed call: the webhook has answered, and denied the request", "")
	ErrorNotRetried = reason("ErrorNotRetried", Unknown, CommandOnly,
		"It is not known whether the error still happens, since no real call was seen", "")
	PatchNotRetried = cause("PatchNotRetried", ErrorNotRetried,
		"Our request passes, and the webhook's patch may still not apply to another object", "Make the request again, with --dry-run=server")
)

const (
	notCalled      = "The handler was not called: "
	checkClusterIP = "Check that kube-proxy, or what replaces it, runs on the control plane's nodes, and that no firewall there drops {ip}. " +
		"An API server that has no route to cluster IPs needs --enable-aggregator-routing"
)

// RaiseMemoryLimit is the fix for a container that is killed for its memory.
const RaiseMemoryLimit = "Raise that container's memory limit"

// ReadLog is the fix for a server that answers wrongly.
const ReadLog = "Read the server's log"
