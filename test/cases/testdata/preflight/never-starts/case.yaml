# A webhook on Pods is left over from a server that is gone.
bases: [server, validating, policy]
certificates:
  policy: {issuer: ca, host: webhook.shop-policy.svc}
expect:
  request: fails
  error: not found
  exitStatus: 1
  findings: [NeverStarts]
