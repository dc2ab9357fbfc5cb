# The server of a webhook on Pods mounts a Secret that is gone.
bases: [server, validating, policy]
certificates:
  policy: {issuer: ca, host: webhook.shop-policy.svc}
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [NeverStarts/ServerLacksObject]
