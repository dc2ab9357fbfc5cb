# The image is of the version of the chart, so the path is wrong.
bases: [server, validating]
expect:
  request: fails
  error: could not find the requested resource
  exitStatus: 1
  findings: [ServerCallFailed/PathNotServed]
