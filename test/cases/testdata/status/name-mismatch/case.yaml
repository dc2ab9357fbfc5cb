# The certificate has the Service's name in the form that the API server does not use.
bases: [server, validating]
certificates:
  serving: {issuer: ca, host: webhook.shop.svc.cluster.local}
expect:
  request: fails
  error: not webhook.shop.svc
  exitStatus: 1
  findings: [ServerNameMismatch]
