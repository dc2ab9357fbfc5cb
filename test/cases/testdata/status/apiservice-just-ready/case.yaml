# The Pod has only just become ready. kube-proxy refused the last probe, as it does while a Service has no endpoint.
bases: [server, apiservice]
servers:
  webhook: {justReady: true}
network:
- {to: service, do: refuse}
expect:
  request: fails
  exitStatus: 1
  findings: [ServerCallFailed/PodJustReady]
