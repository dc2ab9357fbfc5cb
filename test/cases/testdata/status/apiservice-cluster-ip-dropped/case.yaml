# The API server reaches the Pod of an aggregated API, and has no route to its cluster IP.
bases: [server, apiservice]
network:
- {to: service, do: drop}
expect:
  request: fails
  exitStatus: 1
  findings: [ServerCallFailed/ClusterIPUnreachable]
