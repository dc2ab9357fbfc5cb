# The server of a webhook on Pods crashes.
bases: [server, validating, policy]
certificates:
  policy: {issuer: ca, host: webhook.shop-policy.svc}
servers:
  webhook:
    status:
      phase: Running
      containerStatuses:
      - name: server
        restartCount: 4
        state: {waiting: {reason: CrashLoopBackOff}}
        lastState: {terminated: {reason: Error, exitCode: 1}}
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [NeverStarts/ServerFailsToStart]
