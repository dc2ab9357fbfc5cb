# The Service's targetPort is not the port that the server listens on.
bases: [server, validating]
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [ServerNotListening/WrongTargetPort]
  repairs: true
