# The server writes its own leaf as the bundle, and does so again when it renews that on day 83 of 90.
bases: [server, validating, self-managed]
certificates:
  serving: {issuer: ca, from: -80, until: 10}
args: [--strict]
expect:
  request: passes
  exitStatus: 0
