# The server crashes. Its last lines are shown, without the key, the password and the token among them.
bases: [server, validating]
servers:
  webhook:
    status:
      phase: Running
      containerStatuses:
      - name: server
        restartCount: 4
        state: {waiting: {reason: CrashLoopBackOff}}
        lastState: {terminated: {reason: Error, exitCode: 1}}
    log: |
      Starting the server
      -----BEGIN PRIVATE KEY-----
      connecting to postgres://app:hunter2pass@db with Authorization: Bearer abcdef0123456789
      error: open /tls/ca.pem: no such file or directory
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [NoEndpoints/PodsCrashing]
