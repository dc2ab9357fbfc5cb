# The Service's namespace is a variable that nothing has filled in.
bases: [server, validating, chart]
expect:
  request: fails
  error: failed calling webhook
  exitStatus: 0
  findings: [UnfilledVariable]
