# Calls fail, and the API server's Pod has a proxy whose NO_PROXY covers the Pods and not the Service.
bases: [server, validating]
network:
- {to: service, do: refuse}
expect:
  request: fails
  exitStatus: 1
  findings: [CallsFailing/CallsGoToProxy]
  noCommand: the control plane's settings and network are outside the cluster
