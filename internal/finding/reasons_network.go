package finding

// What keeps the API server or cainjector from reaching a server.
var (
	// ServerUnreachable means that the server does not answer cainjector. A NetworkPolicy may still admit the API server.
	ServerUnreachable = reason("ServerUnreachable", CallsMayFail, Series,
		"{server} does not answer",
		"Check that the server listens on that port. If a NetworkPolicy or a firewall admits only the API server, calls may still work")
	ServerNotListening = reason("ServerNotListening", CallsFail, Event,
		"{server} does not listen on port {port}", correctTargetPort)
	WrongTargetPort = cause("WrongTargetPort", "",
		"The targetPort of Service {service} is {wrong}, and its Pods serve on port {port}",
		"Correct the targetPort")
	// OldConnectionInUse means that the targetPort of an aggregated API is wrong, and calls pass only while the API server's
	// connection stays open. Its cause is WrongTargetPort.
	OldConnectionInUse     = reason("OldConnectionInUse", CallsWillFail, CommandOnly, "", "")
	ServerRejectsAPIServer = reason("ServerRejectsAPIServer", CallsFail, Event,
		"{server} listens on loopback (127.0.0.1) only, or something rejects the API server",
		"Have the server listen on all addresses, as with :{port}, or remove the rule that rejects the API server")
	ServerIntercepted = reason("ServerIntercepted", CallsFail, Event,
		"{server} presents its own certificate only to a port-forward", bypassMesh)
	SidecarAnswers = cause("SidecarAnswers", "",
		"{server} has a service mesh's sidecar, which answers in place of the server", bypassMesh)
	SidecarRejects = cause("SidecarRejects", ServerRejectsAPIServer,
		"{server} has a service mesh's sidecar, which turns the API server away", bypassMesh)

	ServerBlocked = reason("ServerBlocked", CallsFail, Event, "{server} is cut off from the API server", openPort)
	NoTunnel      = cause("NoTunnel", ServerBlocked, "{server} gets no calls from the API server", openPort)
	ServerSilent  = cause("ServerSilent", ServerBlocked,
		"{server} answers neither cainjector nor the API server: either the server hangs, or a firewall, "+
			"security group or NetworkPolicy is in the way", openPort)
	ServerSilentAndUnforwarded = cause("ServerSilentAndUnforwarded", ServerBlocked,
		"{server} gives the API server no answer, and cannot be reached by port-forwarding either", openPort)
	TunnelDown = cause("TunnelDown", ServerBlocked,
		"{server} is out of the API server's reach, like every other Pod: the API server's tunnel, such as Konnectivity, is down",
		"Restore the tunnel, or the route from the control plane to the nodes")
	NetworkPolicyDenies = cause("NetworkPolicyDenies", ServerBlocked,
		"{server} is cut off from the API server by the NetworkPolicy {policies}",
		"Add a NetworkPolicy that admits traffic to the port")
	PortFirewalled = cause("PortFirewalled", ServerBlocked,
		"{server} is behind a firewall that keeps the API server from port {port}",
		"Open TCP port {port} of the Pods to the control plane, or serve on a port that is open")
	OutsideOverlay = cause("OutsideOverlay", ServerBlocked,
		"{server} is in an overlay network that the API server cannot reach",
		"Run the server with hostNetwork: true, on a port that is free on the nodes")

	ClientCertificateRequired = reason("ClientCertificateRequired", Unknown, Event,
		"{server} rejects a client that has no certificate",
		"Stop requiring a client certificate, or check the kubeConfigFile in the API server's admission configuration")
	ServerHandshakeFailed = reason("ServerHandshakeFailed", CallsFail, Event,
		"{server} does not complete a TLS handshake",
		"Have the server offer TLS 1.2 or later on that port, with a certificate and the matching key")

	// ServerNotChecked means that the server could not be reached or looked up, so it is not known whether calls pass.
	ServerNotChecked = reason("ServerNotChecked", Unknown, Series,
		"{server} cannot be reached by port-forwarding",
		"Run this command inside the cluster, with --dial=direct")
	TargetUnread    = cause("TargetUnread", ServerNotChecked, "You may not read the target", "")
	EndpointsUnread = cause("EndpointsUnread", ServerNotChecked, "The endpoints of Service {service} cannot be read", "")
	URLNamesService = cause("URLNamesService", ServerNotChecked,
		"The URL names Service {service}, and most API servers cannot resolve such a name",
		"Use clientConfig.service in place of the url")
	URLNamesMissingService = cause("URLNamesMissingService", ServerNotChecked,
		"The URL names Service {service}, which does not exist in this cluster",
		"Correct or delete the target. If the target belongs to the control plane, leave it out with --exclude")
	LinkLocalAddress = cause("LinkLocalAddress", ServerNotChecked,
		"{server} was not checked: link-local addresses are never dialled",
		"Give the server another address")
	CertificateNotSeen = cause("CertificateNotSeen", ServerNotChecked,
		"{server} is reachable for the API server, but cainjector could not see its certificate",
		"From a laptop, run this command inside the cluster with --dial=direct. "+
			"Inside the cluster, let cainjector's Pod reach the server's Pod")
	ProxyErrorUnknown = cause("ProxyErrorUnknown", ServerNotChecked,
		"{server} answers cainjector, but the API server's connection ended in an error that cainjector does not recognize",
		"Look up the error in the API server's log")
	// UnverifiedServer means that the daemon has not been able to check a server for 15 minutes. Its cause says what
	// prevented the check.
	UnverifiedServer = reason("UnverifiedServer", Unknown, Event, "", "")

	// APIServerPathNotChecked means that the API server could not be asked to reach a Pod, or the server ignores GET /.
	APIServerPathNotChecked = reason("APIServerPathNotChecked", Unknown, CommandOnly, pathNotChecked, "")
	// APIServerUsesProxy means that the API server sends pods/proxy to its HTTPS_PROXY, and no real call showed whether
	// webhook calls go there too.
	APIServerUsesProxy = reason("APIServerUsesProxy", Unknown, CommandOnly,
		pathNotChecked,
		"Add .svc and the Pods' network to the API server's NO_PROXY")
	ControlPlaneURL = reason("ControlPlaneURL", OutOfReach, CommandOnly,
		"{server} is on the API server's own loopback, so it cannot be checked from here", "")
	// ServersExcluded means that --exclude leaves the target's servers unchecked. It appears only in JSON.
	ServersExcluded = reason("ServersExcluded", Excluded, CommandOnly, "--exclude leaves the target's servers unchecked", "")
	LastEvent       = reason("LastEvent", Note, CommandOnly, "{age} ago, the daemon recorded the Event {reason} on the target", "")
)

const (
	correctTargetPort = "Set the Service's targetPort to the port that the server listens on"
	bypassMesh        = "Exclude port {port} from the mesh"
	openPort          = "Let the control plane reach TCP port {port} of the Pods. This is the Pods' own port, not the Service's port"
	pathNotChecked    = "{server} was not checked over the API server's network path"
)
