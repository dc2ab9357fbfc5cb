# The Pod still depends on the retired CA.
bases: [server, validating, injected]
args: [--strict]
expect:
  request: passes
  exitStatus: 1
  findings: [RetiredCAInUse]
