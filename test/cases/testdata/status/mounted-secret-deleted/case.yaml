# The Secret that a running server mounts was deleted.
bases: [server, validating]
deleted: Secret
expect:
  request: passes
  exitStatus: 0
  findings: [MountedSecretMissing]
  noCommand: only the user has the Secret's data
