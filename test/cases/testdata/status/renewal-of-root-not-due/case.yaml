# A root of 90 days is on day 70, and its Certificate has renewBefore: 360h.
bases: [server, validating, issued]
certificates:
  ca: {isCA: true, from: -70, until: 20}
args: [--strict]
expect:
  request: passes
  exitStatus: 0
