# The only CA in the bundle has expired.
bases: [server, validating]
certificates:
  ca: {isCA: true, from: -366, until: -1}
expect:
  request: fails
  error: has expired or is not yet valid
  exitStatus: 1
  findings: [ServerCertificateExpired/BundleExpired]
