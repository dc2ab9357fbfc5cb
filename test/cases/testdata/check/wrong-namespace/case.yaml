# The annotation has another namespace than the Certificate.
bases: [server, validating, chart]
expect:
  request: fails
  error: unknown authority
  exitStatus: 1
  findings: [WrongNamespace]
