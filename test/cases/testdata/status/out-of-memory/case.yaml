# The server has just been killed for its memory. It still counts as ready, and does not listen yet.
bases: [server, validating]
servers:
  webhook: {ended: OOMKilled, port: 1}
expect:
  request: fails
  exitStatus: 1
  findings: [ServerNotListening/ContainerEnded]
