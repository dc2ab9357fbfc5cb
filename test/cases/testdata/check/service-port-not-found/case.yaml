# The target names the Service's targetPort in place of its port.
bases: [server, validating, chart]
expect:
  request: fails
  error: failed calling webhook
  exitStatus: 1
  findings: [ServicePortNotFound]
