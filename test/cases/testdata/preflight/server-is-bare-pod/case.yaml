# The server of a webhook on Pods is a Pod with no controller. It serves nothing, as after it has stopped.
bases: [server, validating, policy]
certificates:
  policy: {issuer: ca, host: webhook.shop-policy.svc}
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [NeverStarts/ServerIsBarePod]
