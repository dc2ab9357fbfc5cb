# Two webhooks guard each other's Pods, and all of those Pods have stopped.
bases: [server, validating, policy]
certificates:
  policy: {issuer: ca, host: webhook.shop-policy.svc}
coldStart: true
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [NoEndpoints/CycleClosed, NoEndpoints/CycleClosed]
  repairs: true
