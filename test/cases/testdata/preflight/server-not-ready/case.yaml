# The server of a webhook on Pods runs, and is not ready.
bases: [server, validating, policy]
certificates:
  policy: {issuer: ca, host: webhook.shop-policy.svc}
servers:
  webhook:
    status:
      phase: Running
      containerStatuses:
      - {name: server, ready: false}
expect:
  request: fails
  error: connection refused
  exitStatus: 2
  findings: [StartupUndecided/ServerNotReady]
