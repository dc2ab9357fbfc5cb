package finding

// Why calls to a Service reach no server.
var (
	ServiceNotFound = reason("ServiceNotFound", CallsFail, Event,
		"Service {service} does not exist", "Create it, correct the target, or delete the target if its application is gone")
	WrongService       = cause("WrongService", ServiceNotFound, "The target names the wrong Service", "Point it at that one")
	SeveralServicesFit = cause("SeveralServicesFit", ServiceNotFound,
		"The target may name the wrong Service", "Point it at the one that serves it")
	Leftover      = cause("Leftover", ServiceNotFound, "The target is {leftover}: its Service is gone, or was never made", "")
	NamespaceGone = cause("NamespaceGone", ServiceNotFound, "The target is {leftover}: its namespace {namespace} is gone", "")

	ServicePortNotFound = reason("ServicePortNotFound", CallsFail, Event, "Service {service} has no TCP port {port}",
		"Set the target's service.port to the Service's port, not its targetPort; it defaults to 443")
	ServiceHeadless = reason("ServiceHeadless", Unknown, Event, "{server} passes, but Service {service} is headless, so calls fail "+
		"unless the API server runs with --enable-aggregator-routing", "Give the Service a cluster IP")
	ServiceExternalName = reason("ServiceExternalName", Note, CommandOnly, "Service {service} is an ExternalName Service, so calls fail "+
		"if the API server runs with --enable-aggregator-routing, which cannot be seen from here", "Nothing, if calls work. Otherwise use a url")
	// NotCalled has the cause that would make calls fail.
	NotCalled = reason("NotCalled", Note, CommandOnly, "", "")

	NoEndpoints = reason("NoEndpoints", CallsFail, Event,
		"Service {service} has no ready endpoint for port {port}", "Check its selector, and that its Pods are ready")
	NoSelector = cause("NoSelector", NoEndpoints,
		"The Service has no selector, and nothing has listed endpoints for it", "Give it a selector, or an EndpointSlice")
	NoPodSelected = cause("NoPodSelected", NoEndpoints,
		"No Pod matches the Service's selector {selector}", "Correct the selector, or install the server")
	NoNodeSuits  = cause("NoNodeSuits", NoEndpoints, "No node suits the {workload}", "Correct its nodeSelector, affinity or tolerations")
	ScaledToZero = cause("ScaledToZero", NoEndpoints, "The {workload} is scaled to 0", "")
	NoPodCreated = cause("NoPodCreated", NoEndpoints, "The {workload} has not created a Pod", "See why")
	PodsRefused  = cause("PodsRefused", NoEndpoints, "The Pods of the {workload} cannot be created",
		"Remove what stands in the way, such as a quota or a missing ServiceAccount")
	PodsRefusedByWebhook = cause("PodsRefusedByWebhook", NoEndpoints,
		"The Pods of the {workload} cannot be created: the webhook {webhook} is in the way", "Repair that webhook first, or have it admit them")
	PodsWaitForSecret = cause("PodsWaitForSecret", NoEndpoints,
		"Its Pods are waiting for Secret {secret}, which does not exist", restoreSecret)
	PodsCrashing = cause("PodsCrashing", NoEndpoints,
		"Its Pods are crashing: container {container} of Pod {pod} ended ({how})", "Read the rest of its log")
	PodsPending = cause("PodsPending", NoEndpoints, "Its Pods are pending, as Pod {pod} shows ({why})",
		"Correct what keeps the Pod from starting. This has its Events")
	PodsNotReady = cause("PodsNotReady", NoEndpoints, "Its Pods are running and not ready, as Pod {pod} shows",
		"Correct what the log and the readiness probe complain of. This has the whole log")
	PodsStarting   = cause("PodsStarting", NoEndpoints, "Its Pods have only just started, as Pod {pod} shows", "Wait until it is ready")
	CycleClosed    = cause("CycleClosed", NoEndpoints, "A cycle has closed: these wait for each other, and none can start", "")
	OwnPodsBlocked = cause("OwnPodsBlocked", NoEndpoints,
		"The webhook blocks its own Pods: it fails closed, so none can start while none is ready", "")

	SelectorTooWide = cause("SelectorTooWide", "",
		"{server} is no server, so the selector of Service {service} is too wide: it also matches {workload}",
		"Give the server's Pods a label that tells them apart, and add it to the selector")
)
