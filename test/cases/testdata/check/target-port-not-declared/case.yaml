# The Service's targetPort is a name that the Pods do not declare.
bases: [server, validating, chart]
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [TargetPortNotDeclared]
