# One handler outlasts its timeout. The call to the other shows that the way to the server is open.
bases: [server, validating]
servers:
  webhook:
    reply: {when: ConfigMap, delay: 1m}
expect:
  request: fails
  exitStatus: 1
  findings: [CallsFailing/HandlerTooSlow]
