# A certificate of 90 days has 2 left. It is a finding like any other, so --strict counts it.
bases: [server, validating]
certificates:
  serving: {issuer: ca, from: -88, until: 2}
args: [--strict]
expect:
  request: passes
  exitStatus: 1
  findings: [ServerCertificateExpiring]
  causes: [ServerCertificateExpiring]
