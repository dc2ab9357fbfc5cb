# The Service's targetPort is a name that the Pods do not declare.
bases: [server, validating]
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [NoEndpoints/WrongTargetPort]
  repairs: true
