# The Pod keeps the retired CA in use, and its Secret was renewed seconds ago. No note asks for a restart.
bases: [server, validating, injected]
certificates:
  serving: {issuer: other-ca}
  old: {issuer: ca, from: -60, until: 30}
servers:
  webhook: {certificate: old}
justRenewed: true
expect:
  request: passes
  exitStatus: 0
  findings: [ServerCertificateStale/SecretJustRenewed]
