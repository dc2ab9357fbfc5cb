# The source has a private key and a distrusted CA beside the right one. The target names a second source, and has three
# values that mean nothing.
bases: [server, validating, injected]
args: ['--distrust={{ fingerprint "other-ca" }}']
expect:
  request: passes
  exitStatus: 0
  findings: [MultipleSources, InvalidFingerprint, RestartNotEnabled/InvalidRestart, PrivateKeyInSource, DistrustedCAInSource, InvalidRetention]
