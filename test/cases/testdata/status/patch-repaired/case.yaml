# The error is of a patch that has been corrected since.
bases: [server, mutating]
args: ['-']
expect:
  request: passes
  exitStatus: 0
  findings: [PassesNow]
