# A Pod has not loaded its renewed certificate, and the injector is going to restart it.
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
