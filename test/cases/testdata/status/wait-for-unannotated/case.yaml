# --wait does not pass beside a failing webhook that has no annotation.
bases: [server, validating]
network:
- {to: service, do: refuse}
args: [--wait, --timeout=20s]
expect:
  request: fails
  exitStatus: 1
  findings: [CallsFailing/ClusterIPUnreachable]
