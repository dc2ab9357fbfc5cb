# The server has crashed for minutes, and nobody has updated its EndpointSlice. The Pod is the cause, and not its port.
bases: [server, validating]
servers:
  webhook:
    staleEndpoint: true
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
  findings: [ServerNotListening/PodsCrashing]
