# The Service's port has moved from 443, which two targets call. One patch repairs both.
bases: [server, validating, mutating]
expect:
  request: fails
  error: failed calling webhook
  exitStatus: 1
  findings: [ServicePortNotFound, ServicePortNotFound]
  repairs: true
