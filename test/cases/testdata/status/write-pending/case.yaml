# The source has a new CA, the retention is 0s, and the leader has not written yet.
bases: [server, validating, injected, leader]
args: [--lease-namespace=shop]
expect:
  request: passes
  exitStatus: 1
  findings: [RetiredCALeaving, WritePending, NoOverlap]
