# The Service has no cluster IP.
bases: [server, validating]
expect:
  request: fails
  error: ClusterIP
  exitStatus: 1
  findings: [ServiceHeadless]
  noCommand: replacing a Service takes its DNS records from the Pods that it names
