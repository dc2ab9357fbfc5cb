# The server is a DaemonSet that runs on no node.
bases: [server, validating]
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [NoEndpoints/NoNodeSuits]
