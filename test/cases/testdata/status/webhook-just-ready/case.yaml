# The Pod has only just become ready, and kube-proxy does not send calls to it yet.
bases: [server, validating]
servers:
  webhook: {justReady: true}
network:
- {to: service, do: refuse}
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [CallsFailing/PodJustReady]
