# The Helm release is gone, and its webhook is not.
bases: [server, validating]
expect:
  request: fails
  error: not found
  exitStatus: 1
  findings: [ServiceNotFound/Leftover]
  repairs: true
