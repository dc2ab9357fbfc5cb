# A log has an error from before the server became ready, and the name of a Service that is no webhook's.
bases: [server, validating, mutating]
args: ['-']
expect:
  request: passes
  exitStatus: 0
  findings: [PassesNow]
