# The Service has no cluster IP.
bases: [server, validating]
expect:
  request: fails
  error: ClusterIP
  exitStatus: 1
  findings: [ServiceHeadless]
