# A misspelt namespace leaves nothing to check, which is no all-clear.
bases: [server, validating]
args: [-n, typo]
expect:
  request: passes
  exitStatus: 2
