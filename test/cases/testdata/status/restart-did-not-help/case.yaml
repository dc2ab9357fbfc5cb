# The injector has restarted the workload for this certificate, and its Pod still presents the old one.
bases: [server, validating]
certificates:
  old: {issuer: ca, from: -60, until: 30}
servers:
  webhook: {certificate: old}
args: [--restart-stale-servers=always]
expect:
  request: passes
  exitStatus: 0
  findings: [RestartFailed]
