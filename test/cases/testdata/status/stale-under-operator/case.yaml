# An operator controls the workload, and would undo a restart.
bases: [server, validating]
certificates:
  old: {issuer: ca, from: -60, until: 30}
servers:
  webhook: {certificate: old}
args: [--restart-stale-servers=always]
expect:
  request: passes
  exitStatus: 0
  findings: [ServerCertificateStale/MountNotLoaded]
