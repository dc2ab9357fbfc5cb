# The server is killed for its memory.
bases: [server, validating]
servers:
  webhook:
    status:
      phase: Running
      containerStatuses:
      - name: server
        restartCount: 4
        state: {waiting: {reason: CrashLoopBackOff}}
        lastState: {terminated: {reason: OOMKilled, exitCode: 137}}
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [NoEndpoints/PodsCrashing]
