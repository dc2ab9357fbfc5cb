# The user may not read the source of the target that holds the leaked CA.
bases: [server, validating, injected]
lacks: [get secrets]
args: ['--trusting={{ fingerprint "other-ca" }}']
expect:
  request: passes
  exitStatus: 1
  findings: [StillTrusted/TrustedSourceUnread, SourceForbidden]
  noCommand: the command that distrusts a CA is printed once, as the next step
