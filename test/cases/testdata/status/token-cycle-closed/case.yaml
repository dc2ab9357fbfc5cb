# The server's Pod exists, and the kubelet cannot get its token past the server's own webhook.
bases: [server, validating]
coldStart: true
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [NoEndpoints/OwnPodsBlocked]
  repairs: true
