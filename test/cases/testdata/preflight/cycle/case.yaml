# Two webhooks guard each other's Pods.
bases: [server, validating, policy]
certificates:
  policy: {issuer: ca, host: webhook.shop-policy.svc}
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [StartupCycle]
  repairs: true
