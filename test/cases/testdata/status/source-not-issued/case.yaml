# The Certificate's Secret does not exist, because its issuer does not.
bases: [server, validating, injected]
expect:
  request: passes
  exitStatus: 1
  findings: [SourceNotFound/IssuerNotFound]
