# The Pod is sound, and its cluster IP leads nowhere.
bases: [server, validating]
network:
- {to: service, do: refuse}
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [CallsFailing/ClusterIPUnreachable]
