# The Service does not exist, and the user may not look for another.
bases: [server, validating]
lacks: [list services]
expect:
  request: fails
  error: not found
  exitStatus: 1
  findings: [ServiceNotFound]
