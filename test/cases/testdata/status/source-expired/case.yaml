# The only CA in the Secret has expired.
bases: [server, validating, injected]
certificates:
  old-ca: {isCA: true, from: -366, until: -1}
expect:
  request: passes
  exitStatus: 1
  findings: [CAExpired]
