package finding

// Why real calls fail.
var (
	// ServerCallFailed means that a real call got an answer that the API server rejects, such as a 404 or a wrong uid. It
	// also covers an APIService that is not Available, or whose discovery is stale.
	ServerCallFailed = reason("ServerCallFailed", CallsFail, Event, "{failure}", "")
	PathNotServed    = cause("PathNotServed", ServerCallFailed,
		"The server has no handler at the path {path}",
		"Run a version of the server that has the handler, or correct the path in clientConfig")
	// ImageOlderThanTarget means that the handler is missing, and that the tag of the server's image is older than the target's
	// label app.kubernetes.io/version.
	ImageOlderThanTarget = cause("ImageOlderThanTarget", ServerCallFailed,
		"The server's image {image} is older than the target, which is labelled as version {version}",
		"Run the image of version {version}")
	FrontProxyRejected = cause("FrontProxyRejected", ServerCallFailed,
		"The server does not accept the API server's front proxy certificate, and answers {status}",
		"Renew the front proxy certificate on each control plane node, "+
			"from the CA in --requestheader-client-ca-file and for a name in --requestheader-allowed-names. With kubeadm")
	ReplyRejected = cause("ReplyRejected", ServerCallFailed,
		"The server answers at {path} with an error, or with a reply that the API server rejects", ReadLog)
	DiscoveryStale = cause("DiscoveryStale", ServerCallFailed,
		"The API server's discovery of {api} is stale, though the APIService is Available",
		"Have the server answer GET /apis with its discovery document, or with 404. The API server asks again within a minute")
	// PodJustReady means that a request failed, and that a Pod became ready less than a minute ago. The request may have come
	// too early.
	PodJustReady = cause("PodJustReady", "",
		"Pod {pod} has only just become ready, so the request may have come too early",
		"Wait until the API server reaches the Pod")
	APICallNotMade = cause("APICallNotMade", ServerNotChecked,
		"A real call to the aggregated API could not be made",
		"Run this command again, and check your connection to the API server if the error stays")

	// PatchFailed means that a mutating webhook returns a patch that does not apply. The API server then refuses the
	// request, even under failurePolicy: Ignore.
	PatchFailed = reason("PatchFailed", CallsFail, CommandOnly,
		"The webhook returns a patch that does not apply",
		"Change the webhook so that its patch first creates any map or list that the object lacks, and then adds to it")
	// MatchConditionFailed means that a matchCondition cannot be evaluated, so the API server refuses the request without
	// calling the webhook.
	MatchConditionFailed = reason("MatchConditionFailed", CallsFail, CommandOnly,
		"A matchCondition cannot be evaluated",
		"Change the expression so that it tests each field with has() or in before it reads the field")

	// CallsFailing means that a real call got no answer. Without a real call, it means that the API server's count of failed
	// calls is rising, or that a recent Event quotes a failed call.
	CallsFailing = reason("CallsFailing", CallsFail, CommandOnly,
		"The API server's calls fail",
		ReadLog+". If no call arrives there, check the network from the API server to the server, and the API server's HTTPS_PROXY")
	ClusterIPUnreachable = cause("ClusterIPUnreachable", "",
		"Every replica is healthy and reachable, but calls to the Service's cluster IP {ip} fail", checkClusterIP)
	CallTimedOut = cause("CallTimedOut", CallsFailing,
		"Every replica is healthy and reachable, but calls time out: either they are lost on the way to the cluster IP {ip}, "+
			"or the handler hangs", checkClusterIP)
	HandlerTooSlow = cause("HandlerTooSlow", CallsFailing,
		"The handler at {path} does not answer within its timeout of {timeout}", "")
	HandlerAborts = cause("HandlerAborts", CallsFailing,
		"The server closes the connection when it gets a request at {path}, as it would after a panic", ReadLog)
	URLUnreachable = cause("URLUnreachable", CallsFailing,
		"{host} is reachable from this machine, but the API server's calls to it fail",
		"Check what {host} resolves to on the control plane, and the firewalls and the HTTPS_PROXY between the control plane and {host}")
	CallsGoToProxy = cause("CallsGoToProxy", CallsFailing,
		"The API server sends its calls for {host} to its HTTPS_PROXY",
		"Add {domain} to the API server's NO_PROXY")
	AggregatedAPIFails = cause("AggregatedAPIFails", CallsFailing,
		"The webhook is called through the APIService {name}",
		"Repair the APIService {name} first")
	FailureAmbiguous = cause("FailureAmbiguous", CallsFailing,
		"Calls to this webhook or to another webhook fail, and the API server does not say which",
		"Read the API server's log, which names the webhook of each failed call")
	ContainerEnded = cause("ContainerEnded", "",
		"Container {container} of Pod {pod} has just ended ({how})",
		"Read the log of container {container}")

	// CloseToTimeout means that real calls take over 80% of the webhook's timeoutSeconds.
	CloseToTimeout = reason("CloseToTimeout", Warning, CommandOnly, "Real calls take {seconds} s of their {timeout}", "")
	// ServerOutOfMemory means that a server passes now, but was killed for its memory within the last hour.
	ServerOutOfMemory = reason("ServerOutOfMemory", Warning, CommandOnly,
		"Container {container} of Pod {pod} ran out of memory, and calls failed until it had restarted", "")

	ConversionFailed    = reason("ConversionFailed", CallsFail, CommandOnly, "The webhook fails to convert objects", ReadLog)
	ObjectUnconvertible = cause("ObjectUnconvertible", ConversionFailed,
		"The object {object} cannot be converted",
		"Correct or delete {object} in its storage version, or correct the webhook")
	APIServiceUnavailable = reason("APIServiceUnavailable", Note, CommandOnly,
		"The APIService is not Available",
		"Check the APIService's Service and Pods. Until it is Available, discovery is incomplete and namespaces cannot finish deleting")
)

// Why no real call was seen.
var (
	HandlerNotCalled = reason("HandlerNotCalled", Note, CommandOnly, notCalled+"no request that it matches could be made", "")
	DryRunForbidden  = cause("DryRunForbidden", HandlerNotCalled, notCalled+"a dry run needs the same rights as a write", "")
	NoObjectSelected = cause("NoObjectSelected", HandlerNotCalled,
		notCalled+"no object that the webhook selects could be found or built", "")
	NoHarmlessRequest = cause("NoHarmlessRequest", HandlerNotCalled,
		notCalled+"the webhook matches only requests that cainjector never makes, "+
			"such as a DELETE, a CONNECT or a write to an aggregated API", "")
	SideEffectsDeclared = cause("SideEffectsDeclared", HandlerNotCalled,
		notCalled+"the webhook's sideEffects field rules out a dry run", "")
	RequestRejected = cause("RequestRejected", HandlerNotCalled,
		notCalled+"the dry run was rejected before it reached the webhook", "")
	RequestStopped = cause("RequestStopped", HandlerNotCalled,
		notCalled+"the webhook {webhook} failed first, and stopped the dry run",
		"Repair the webhook {webhook}, and run this command again")
	CallNotCounted = cause("CallNotCounted", HandlerNotCalled,
		"The handler may not have been called: the dry run passed, but the API server's metrics show no call", "")
	SampleNotConverted = cause("SampleNotConverted", HandlerNotCalled,
		"The handler did not convert a sample object that cainjector built. The sample's made-up values may be the reason", "")
)

// Whether a pasted error still happens.
var (
	// PassesNow means that the error that you gave no longer happens. The finding lists what has changed.
	PassesNow     = reason("PassesNow", Note, CommandOnly, "Calls pass now", "")
	RequestDenied = reason("RequestDenied", Note, CommandOnly,
		"The error is not a failed call: the webhook answered, and denied the request", "")
	ErrorNotRetried = reason("ErrorNotRetried", Unknown, CommandOnly,
		"It is not known whether the error still happens, since no real call was seen", repeatRequest)
	PatchNotRetried = cause("PatchNotRetried", ErrorNotRetried,
		"The dry run passes, but the webhook's patch may still not apply to another object", repeatRequest)
)

const (
	repeatRequest  = "Make the failed request again, with --dry-run=server"
	notCalled      = "The handler was not called: "
	checkClusterIP = "Check that kube-proxy, or what replaces it, runs on the control plane's nodes, and that no firewall there drops {ip}. " +
		"An API server that has no route to cluster IPs needs --enable-aggregator-routing"
)

// ReadLog is the fix for a server that answers wrongly.
const ReadLog = "Read the server's log"
