# The Pod has been ready for ten minutes, and the cluster IP still refuses the probe.
bases: [server, apiservice]
network:
- {to: service, do: refuse}
expect:
  request: fails
  exitStatus: 1
  findings: [ServerCallFailed/ClusterIPUnreachable]
