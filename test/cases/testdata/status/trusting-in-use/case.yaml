# The server still depends on the leaked CA, so it must not be distrusted yet.
bases: [server, validating, injected]
args: ['--trusting={{ fingerprint "ca" }}']
expect:
  request: passes
  exitStatus: 1
  findings: [StillTrusted, RevokedCAInUse]
