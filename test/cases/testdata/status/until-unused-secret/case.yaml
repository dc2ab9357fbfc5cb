# The Pod has moved on, and the next one to start would present the source's tls.crt, which has not.
bases: [server, validating, injected]
args: [--strict]
expect:
  request: passes
  exitStatus: 1
  findings: [RetiredCAInUse/SecretOnRetiredCA]
