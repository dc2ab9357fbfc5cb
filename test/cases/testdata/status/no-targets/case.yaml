# The cluster has no webhook.
bases: [server]
expect:
  request: passes
  exitStatus: 0
