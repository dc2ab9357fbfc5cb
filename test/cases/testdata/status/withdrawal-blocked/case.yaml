# A retired CA is due to leave, and a block in the source cannot be read.
bases: [server, validating, injected]
args: [--retain=0s]
expect:
  request: passes
  exitStatus: 1
  findings: [WithdrawalBlocked, NoOverlap]
