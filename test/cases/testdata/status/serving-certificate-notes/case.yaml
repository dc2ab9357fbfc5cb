# The certificate beside the CA in the source is neither from that CA nor for the Service. The server presents another.
bases: [server, validating, injected]
certificates:
  stray: {issuer: other-ca, host: elsewhere.example.com}
args: [--strict]
expect:
  request: passes
  exitStatus: 1
  findings: [ServingCertificateUntrusted/ServerUntrusted, ServingCertificateNameMismatch/ServerNameMismatch]
