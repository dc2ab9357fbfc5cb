# The webhook guards the Pods of a kube-proxy that runs on no Node.
bases: [server, validating, policy]
certificates:
  policy: {issuer: ca, host: webhook.shop-policy.svc}
expect:
  request: passes
  exitStatus: 0
