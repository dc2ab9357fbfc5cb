# The Service has no selector.
bases: [server, validating]
edit: |
  s/^spec:/spec:\n  selector: {app: webhook}/
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [NoEndpoints/NoSelector]
  repairs: true
