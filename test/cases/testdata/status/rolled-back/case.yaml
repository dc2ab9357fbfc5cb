# The chart was uninstalled, and its Lease remains with nothing to confirm it. Believing that Lease would change nothing.
bases: [server, validating, injected, leader]
expect:
  request: passes
  exitStatus: 0
