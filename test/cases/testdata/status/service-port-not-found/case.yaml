# The target names the Service's targetPort in place of its port.
bases: [server, validating]
expect:
  request: fails
  error: failed calling webhook
  exitStatus: 1
  findings: [ServicePortNotFound]
  repairs: true
