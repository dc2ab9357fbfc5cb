# cert-manager has issued the server's certificate for a name that the API server does not call.
bases: [server, validating, issued]
certificates:
  serving: {issuer: ca, host: webhook.shop.svc.cluster.local}
expect:
  request: fails
  error: not webhook.shop.svc
  exitStatus: 1
  findings: [ServerNameMismatch]
