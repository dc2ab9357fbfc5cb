# The Pod with the wrong certificate is of an old ReplicaSet.
bases: [server, validating]
servers:
  webhook: {certificate: other-serving}
expect:
  request: fails
  error: unknown authority
  exitStatus: 1
  findings: [ServerUntrusted/OldReplicaSet]
