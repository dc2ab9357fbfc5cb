# A declared kind has no CRD. The error is TargetNotFound with the cause KindNotServed.
bases: [server, validating]
args: [--extra-kinds=kinds.yaml, vaults.example.net/shop]
expect:
  request: passes
  exitStatus: 2
