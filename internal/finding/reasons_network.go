package finding

// What keeps the API server, or us, from reaching a server.
var (
	ServerUnreachable = reason("ServerUnreachable", CallsMayFail, Series, "{server} does not answer",
		"Check that it listens on that port. If a NetworkPolicy or a firewall admits only the API server, its calls may still work")
	ServerNotListening = reason("ServerNotListening", CallsFail, Event, "{server} does not listen on port {port}", correctTargetPort)
	WrongTargetPort    = cause("WrongTargetPort", "",
		"The targetPort of Service {service} is {wrong}, and its Pods serve on port {port}", "Correct the targetPort")
	// OldConnectionInUse has the cause WrongTargetPort.
	OldConnectionInUse     = reason("OldConnectionInUse", CallsWillFail, CommandOnly, "", "")
	ServerRejectsAPIServer = reason("ServerRejectsAPIServer", CallsFail, Event,
		"{server} listens on loopback (127.0.0.1) only, or something rejects the API server",
		"Have it listen on all addresses, as with :{port}, or remove the rule that rejects the API server")
	ServerIntercepted = reason("ServerIntercepted", CallsFail, Event,
		"{server} presents its own certificate only to a port-forward", bypassMesh)
	SidecarAnswers = cause("SidecarAnswers", "", "{server} has a service mesh's sidecar, which answers in place of the server", bypassMesh)
	SidecarRejects = cause("SidecarRejects", ServerRejectsAPIServer,
		"{server} has a service mesh's sidecar, which turns the API server away", bypassMesh)

	ServerBlocked = reason("ServerBlocked", CallsFail, Event, "{server} is cut off from the API server", openPort)
	NoTunnel      = cause("NoTunnel", ServerBlocked, "{server} gets no calls from the API server", openPort)
	ServerSilent  = cause("ServerSilent", ServerBlocked,
		"{server} answers neither us nor the API server: it hangs, or a firewall, security group or NetworkPolicy is in the way", openPort)
	ServerSilentAndUnforwarded = cause("ServerSilentAndUnforwarded", ServerBlocked,
		"{server} gives the API server no answer, and cannot be reached by port-forwarding either", openPort)
	TunnelDown = cause("TunnelDown", ServerBlocked,
		"{server} is out of the API server's reach, like the whole cluster: its tunnel, such as Konnectivity, is down",
		"Restore the tunnel, or the route from the control plane to the nodes")
	NetworkPolicyDenies = cause("NetworkPolicyDenies", ServerBlocked,
		"{server} is cut off from the API server by the NetworkPolicy {policies}", "Add a policy that admits the port")
	PortFirewalled = cause("PortFirewalled", ServerBlocked, "{server} is behind a firewall that keeps the API server from port {port}",
		"Open TCP port {port} of the Pods to the control plane, or serve on a port that is open")
	OutsideOverlay = cause("OutsideOverlay", ServerBlocked, "{server} is in an overlay network that the API server is outside of",
		"Run it with hostNetwork: true, on a port that is free on the nodes")

	ClientCertificateRequired = reason("ClientCertificateRequired", Unknown, Event, "{server} turns away a client that has no certificate",
		"Stop requiring one, or check the kubeConfigFile in the API server's admission configuration")
	ServerHandshakeFailed = reason("ServerHandshakeFailed", CallsFail, Event, "{server} does not complete a TLS handshake",
		"Have it serve TLS 1.2 or later on that port, with a certificate and the matching key")

	ServerNotChecked = reason("ServerNotChecked", Unknown, Series,
		"{server} cannot be reached by port-forwarding", "Run this inside the cluster, with --dial=direct")
	TargetUnread    = cause("TargetUnread", ServerNotChecked, "You may not read the target", "")
	EndpointsUnread = cause("EndpointsUnread", ServerNotChecked, "The endpoints of Service {service} cannot be read", "")
	URLNamesService = cause("URLNamesService", ServerNotChecked,
		"The URL names Service {service}, and most API servers cannot resolve such a name", "Use clientConfig.service in place of the url")
	URLNamesMissingService = cause("URLNamesMissingService", ServerNotChecked,
		"The URL names Service {service}, which does not exist in this cluster",
		"Correct or delete the target. If it is the control plane's own, leave it out with --exclude")
	LinkLocalAddress = cause("LinkLocalAddress", ServerNotChecked,
		"{server} was not checked: link-local addresses are never dialled", "Give the server another address")
	CertificateNotSeen = cause("CertificateNotSeen", ServerNotChecked,
		"{server} is reachable for the API server, but its certificate was not seen",
		"From a laptop, run this inside the cluster with --dial=direct. Inside it, let this Pod reach that one")
	ProxyErrorUnknown = cause("ProxyErrorUnknown", ServerNotChecked,
		"{server} answers us, and gave the API server an error that is not known here", "")
	// UnverifiedServer has the cause that has kept a server from being checked.
	UnverifiedServer = reason("UnverifiedServer", Unknown, Event, "", "")

	APIServerPathNotChecked = reason("APIServerPathNotChecked", Unknown, CommandOnly, pathNotChecked, "")
	APIServerUsesProxy      = reason("APIServerUsesProxy", Unknown, CommandOnly,
		pathNotChecked, "Add .svc and the Pods' network to the API server's NO_PROXY")
	ControlPlaneURL = reason("ControlPlaneURL", OutOfReach, CommandOnly,
		"{server} is on the API server's own loopback, so it cannot be checked from here", "")
	ServersExcluded = reason("ServersExcluded", LeftOut, CommandOnly, "--exclude leaves the target's servers unchecked", "")
	LastEvent       = reason("LastEvent", Note, CommandOnly, "{age} ago, the daemon said {reason}", "")
)

const (
	correctTargetPort = "Make the Service's targetPort the port that it listens on"
	bypassMesh        = "Exclude port {port} from the mesh"
	openPort          = "Let the control plane reach TCP port {port} of the Pods. That is their own port, and not the Service's"
	pathNotChecked    = "{server} was not checked by the API server's path"
)
