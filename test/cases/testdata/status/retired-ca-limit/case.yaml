# A new CA would be the 34th in the bundle.
bases: [server, validating, injected]
certificates:
  oldest: {isCA: true, from: -100}
expect:
  request: passes
  exitStatus: 1
  findings: [WritePending, RetiredCALimit]
