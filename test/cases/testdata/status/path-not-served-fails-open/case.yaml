# The counts have the status of a call that fails open.
bases: [server, validating]
expect:
  request: skipped
  exitStatus: 1
  findings: [ServerCallFailed/PathNotServed]
