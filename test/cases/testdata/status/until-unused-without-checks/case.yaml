# The injector checks no servers.
bases: [server, validating, injected]
args: [--verify-interval=0]
expect:
  request: passes
  exitStatus: 0
  findings: [RetentionUnsupported]
