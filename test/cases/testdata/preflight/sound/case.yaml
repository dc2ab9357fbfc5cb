# One webhook guards the Pods of another namespace.
bases: [server, validating, policy]
certificates:
  policy: {issuer: ca, host: webhook.shop-policy.svc}
args: [--strict]
expect:
  request: passes
  exitStatus: 0
