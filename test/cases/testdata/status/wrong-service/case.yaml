# The target names a Service that does not exist, and its source has a certificate for a Service that exists.
bases: [server, validating]
expect:
  request: fails
  error: not found
  exitStatus: 1
  findings: [ServiceNotFound/WrongService]
  repairs: true
