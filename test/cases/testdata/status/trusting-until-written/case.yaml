# The leaked CA is distrusted, and the write that removes it is due.
bases: [server, validating, injected]
args: ['--trusting={{ fingerprint "other-ca" }}', '--distrust={{ fingerprint "other-ca" }}']
expect:
  request: passes
  exitStatus: 1
  findings: [StillTrusted/TrustedUntilWritten, WritePending]
