# Helm 4 has applied the target, so the printed patch will fail its next upgrade. The fix says so, and how to get through.
bases: [server, validating, mutating]
expect:
  request: fails
  error: not found
  exitStatus: 1
  findings: [ServiceNotFound/WrongService]
  repairs: true
