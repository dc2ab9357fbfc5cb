# The name is misspelt. The error is TargetNotFound with the cause NameUnknown.
bases: [server, validating]
args: [valdiate.shop.example.com]
expect:
  request: passes
  exitStatus: 2
