# The user may not read the Secret that the target is injected from.
bases: [server, validating, injected]
lacks: [get secrets]
args: [vwc/shop]
expect:
  request: passes
  exitStatus: 2
  findings: [SourceForbidden]
