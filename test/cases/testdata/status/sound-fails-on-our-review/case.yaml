# The server cannot handle our made-up object. The real calls that have passed settle it.
bases: [server, validating]
servers:
  webhook:
    reply: {when: cainjector-probe, status: 500}
expect:
  request: passes
  exitStatus: 0
