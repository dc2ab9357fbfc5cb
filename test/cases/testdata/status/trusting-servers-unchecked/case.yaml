# Without a check of the servers, it is not safe to distrust the CA.
bases: [server, validating, injected]
args: ['--trusting={{ fingerprint "other-ca" }}', --verify=false]
expect:
  request: passes
  exitStatus: 1
  findings: [StillTrusted/TrustedAsRetired]
  noCommand: a CA must not be distrusted before its servers have been checked
