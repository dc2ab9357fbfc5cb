# The user has the view role, which shows neither Secrets nor RBAC. The page says what it has assumed for that.
bases: [server, validating, policy]
certificates:
  policy: {issuer: ca, host: webhook.shop-policy.svc}
lacks: [get secrets, list clusterrolebindings, list rolebindings]
expect:
  request: passes
  exitStatus: 0
