# The namespace's Pod security level refuses the server's Pods.
bases: [server, validating]
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [NoEndpoints/PodsRefused]
