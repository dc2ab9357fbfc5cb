# The user may not list Deployments.
bases: [server, validating, policy]
certificates:
  policy: {issuer: ca, host: webhook.shop-policy.svc}
lacks: [list deployments]
expect:
  request: passes
  exitStatus: 2
