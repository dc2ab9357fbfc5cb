# The Service's selector misses the Pods by a letter.
bases: [server, validating]
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [NoEndpoints/NoPodSelected]
  repairs: true
