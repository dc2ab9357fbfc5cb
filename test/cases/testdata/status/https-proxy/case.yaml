# The API server sends its calls to an HTTPS_PROXY, which does not pass them on.
bases: [server, validating]
network:
- {to: node, do: pass}
- {error: "proxyconnect tcp: no route"}
expect:
  request: fails
  error: proxyconnect
  exitStatus: 1
  findings: [CallsFailing/CallsGoToProxy]
  noCommand: the control plane's settings and network are outside the cluster
