# The namespace of the Service is gone.
bases: [server, validating]
expect:
  request: fails
  error: not found
  exitStatus: 1
  findings: [ServiceNotFound/NamespaceGone]
  repairs: true
