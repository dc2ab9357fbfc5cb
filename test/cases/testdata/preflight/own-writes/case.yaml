# One server may write Secrets that a second webhook guards, and the second server's Pods wait for the first.
bases: [server, validating, policy]
certificates:
  policy: {issuer: ca, host: webhook.shop-policy.svc}
expect:
  request: passes
  exitStatus: 2
  findings: [StartupUndecided]
