# The target's release has two Services with its port, and it names neither.
bases: [server, validating]
edit: |
  s/name: webhook-service/name: webhook/
expect:
  request: fails
  error: not found
  exitStatus: 1
  findings: [ServiceNotFound/SeveralServicesFit]
  repairs: true
