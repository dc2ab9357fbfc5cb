# The target has a path that the server does not serve.
bases: [server, validating]
expect:
  request: fails
  error: could not find the requested resource
  exitStatus: 1
  findings: [ServerCallFailed/PathNotServed]
