# The text has no error that is known, and only the name of another Service.
bases: [server, validating, mutating]
args: ['-']
expect:
  request: passes
  exitStatus: 0
