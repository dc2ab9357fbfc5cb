# The Certificate is for another name than the Service's.
bases: [server, validating, chart]
expect:
  request: fails
  error: not webhook.shop.svc
  exitStatus: 1
  findings: [CertificateNameMismatch]
