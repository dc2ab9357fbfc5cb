# A controller writes its own webhook configuration, so the printed patch lasts only until it does so again.
bases: [server, validating, mutating]
expect:
  request: fails
  error: not found
  exitStatus: 1
  findings: [ServiceNotFound/WrongService]
  repairs: true
