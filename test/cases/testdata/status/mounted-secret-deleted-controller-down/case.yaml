# The same, for a Secret that is also the source. cert-manager would make it again, if its controller ran.
bases: [server, validating, issued]
deleted: Secret
expect:
  request: passes
  exitStatus: 1
  findings: [MountedSecretMissing/CertManagerDown]
