# A certificate of seven days is no cause for alarm before its renewal is due.
bases: [server, validating]
certificates:
  serving: {issuer: ca, until: 7}
args: [--strict]
expect:
  request: passes
  exitStatus: 0
