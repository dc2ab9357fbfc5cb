# The same, for a server that fills its Secret and does not create it.
bases: [server, validating, self-managed]
deleted: Secret
expect:
  request: passes
  exitStatus: 0
  findings: [MountedSecretMissing]
