# The same Lease revokes a CA that the target holds, so the page says that it was not used.
bases: [server, validating, injected, leader]
expect:
  request: passes
  exitStatus: 0
