# The kind of a Service is in lower case.
bases: [server, validating, chart]
expect:
  request: fails
  error: cannot be handled
  exitStatus: 1
  findings: [ManifestInvalid]
