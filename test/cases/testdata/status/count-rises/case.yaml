# No real call is made, and the count of failed calls rises while the command runs.
bases: [server, validating]
network:
- {to: service, do: refuse}
traffic: true
args: [--call=false]
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [CallsFailing/ClusterIPUnreachable]
