# The handler takes 8 of its 10 seconds.
bases: [server, validating]
servers:
  webhook:
    reply: {when: cainjector-dry-run, delay: 8s}
expect:
  request: passes
  exitStatus: 0
  findings: [CloseToTimeout]
