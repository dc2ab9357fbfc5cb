# The bundle has a private key beside the right CA.
bases: [server, validating, injected]
expect:
  request: passes
  exitStatus: 1
  findings: [WritePending/OtherPEMHeld]
  repairs: true
