# The server's image cannot be pulled.
bases: [server, validating]
servers:
  webhook:
    status:
      phase: Pending
      containerStatuses:
      - name: server
        state: {waiting: {reason: ImagePullBackOff, message: Back-off pulling image "none"}}
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [NoEndpoints/PodsPending]
