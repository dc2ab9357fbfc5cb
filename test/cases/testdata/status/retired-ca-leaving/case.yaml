# The CA has been replaced, the server has not, and the retention ends in two days.
bases: [server, validating, injected]
expect:
  request: passes
  exitStatus: 0
  findings: [RetiredCALeaving]
