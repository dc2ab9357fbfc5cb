package finding

// Why calls to a Service reach no server.
var (
	ServiceNotFound = reason("ServiceNotFound", CallsFail, Event,
		"Service {service} does not exist",
		"Create Service {service}, correct the target, or delete the target if its application is gone")
	WrongService = cause("WrongService", ServiceNotFound,
		"The target names the wrong Service",
		"Point the target at the right Service")
	SeveralServicesFit = cause("SeveralServicesFit", ServiceNotFound,
		"The target may name the wrong Service",
		"Point the target at the Service in front of its server")
	Leftover      = cause("Leftover", ServiceNotFound, "The target is {leftover}: its Service is gone, or was never created", "")
	NamespaceGone = cause("NamespaceGone", ServiceNotFound, "The target is {leftover}: its namespace {namespace} is gone", "")

	ServicePortNotFound = reason("ServicePortNotFound", CallsFail, Event,
		"Service {service} has no TCP port {port}",
		"Set the target's service.port to the Service's port, not its targetPort. The default is 443")
	ServiceHeadless = reason("ServiceHeadless", Unknown, Event,
		"{server} is healthy, but Service {service} is headless, so calls fail unless the API server runs with --enable-aggregator-routing",
		"Delete Service {service} and create it again without clusterIP: None, since that field cannot be changed")
	ServiceExternalName = reason("ServiceExternalName", Note, CommandOnly,
		"Service {service} is an ExternalName Service, so calls fail if the API server runs with --enable-aggregator-routing, "+
			"which cannot be seen from here",
		"Nothing is needed if calls work. Otherwise use clientConfig.url in place of the Service")
	// NotCalled means that calls would fail, but nothing calls the webhook: it has no rules, or the CRD has one version. Its
	// cause says why calls would fail.
	NotCalled = reason("NotCalled", Note, CommandOnly, "", "")

	NoEndpoints = reason("NoEndpoints", CallsFail, Event,
		"Service {service} has no ready endpoint for port {port}",
		"Check the selector of Service {service}, and that its Pods are ready")
	NoSelector = cause("NoSelector", NoEndpoints,
		"The Service has no selector, and nothing has listed endpoints for it",
		"Give the Service a selector, or an EndpointSlice")
	NoPodSelected = cause("NoPodSelected", NoEndpoints,
		"No Pod matches the Service's selector {selector}",
		"Correct the selector, or install the server")
	NoNodeSuits = cause("NoNodeSuits", NoEndpoints,
		"No node suits the {workload}",
		"Correct the nodeSelector, affinity or tolerations of the {workload}")
	ScaledToZero = cause("ScaledToZero", NoEndpoints, "The {workload} is scaled to 0", "")
	NoPodCreated = cause("NoPodCreated", NoEndpoints,
		"The {workload} has not created a Pod",
		"Read the Events of the {workload}")
	PodsRefused = cause("PodsRefused", NoEndpoints,
		"The Pods of the {workload} cannot be created",
		"Remove the obstacle that the error names, such as a quota or a missing ServiceAccount")
	PodsRefusedByWebhook = cause("PodsRefusedByWebhook", NoEndpoints,
		"The Pods of the {workload} cannot be created, because the webhook {webhook} does not admit them",
		"Repair the webhook {webhook} first, or have it admit these Pods")
	PodsWaitForSecret = cause("PodsWaitForSecret", NoEndpoints,
		"The server's Pods are waiting for Secret {secret}, which does not exist", restoreSecret)
	PodsCrashing = cause("PodsCrashing", NoEndpoints,
		"The server's Pods are crashing: container {container} of Pod {pod} ended ({how})",
		"Read the whole log of container {container}")
	PodsPending = cause("PodsPending", NoEndpoints,
		"The server's Pods are pending, as Pod {pod} shows ({why})",
		"Read the Events of Pod {pod}, and correct what keeps it from starting")
	PodsNotReady = cause("PodsNotReady", NoEndpoints,
		"The server's Pods are running but not ready, as Pod {pod} shows",
		"Read the whole log of Pod {pod}, and correct what makes its readiness probe fail")
	// PodsStarting means that the server's Pods started less than a minute ago, and are not ready yet.
	PodsStarting = cause("PodsStarting", NoEndpoints,
		"The server's Pods have only just started, as Pod {pod} shows",
		"Wait until Pod {pod} is ready")
	CycleClosed = cause("CycleClosed", NoEndpoints,
		"Webhooks and workloads are deadlocked: they wait for each other, and none can start", "")
	OwnPodsBlocked = cause("OwnPodsBlocked", NoEndpoints,
		"The webhook blocks its own Pods: it fails closed, so no Pod can start while none is ready", "")

	SelectorTooWide = cause("SelectorTooWide", "",
		"{server} is not a replica of the server. The selector of Service {service} is too wide, and also matches {workload}",
		"Give the server's Pods a label that the other Pods lack, and add it to the selector")
)
