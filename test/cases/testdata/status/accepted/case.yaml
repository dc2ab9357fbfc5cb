# The user knows that the server is down. The exit status is 0, and the target is not called in order.
bases: [server, validating]
args: [--strict, "--accept=NoEndpoints:vwc/shop"]
expect:
  request: fails
  error: connection refused
  exitStatus: 0
