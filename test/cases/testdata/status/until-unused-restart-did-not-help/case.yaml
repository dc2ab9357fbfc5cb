# The Pod keeps the retired CA in use after the injector has restarted it. No note asks for another restart.
bases: [server, validating, injected]
certificates:
  serving: {issuer: other-ca}
  old: {issuer: ca, from: -60, until: 30}
servers:
  webhook: {certificate: old}
args: [--restart-stale-servers=always]
expect:
  request: passes
  exitStatus: 0
  findings: [RestartFailed]
