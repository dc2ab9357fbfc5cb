# cert-manager will renew a self-signed certificate, and nothing will put the new one in the bundle.
bases: [server, validating, issued]
certificates:
  serving: {from: -70, until: 20}
expect:
  request: passes
  exitStatus: 0
  findings: [ServerCertificateExpiring]
