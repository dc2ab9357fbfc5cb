# A certificate of 90 days has 2 left, and an annotation is misspelt. The cause is the finding that decides the class.
bases: [server, validating, injected]
certificates:
  serving: {issuer: ca, from: -88, until: 2}
expect:
  request: passes
  exitStatus: 0
  findings: [ServerCertificateExpiring, UnknownAnnotation]
  causes: [ServerCertificateExpiring]
  repairs: true
  remaining: [ServerCertificateExpiring]
