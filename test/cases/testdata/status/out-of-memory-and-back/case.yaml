# The server was killed for its memory, and is back by the time that the error is piped in.
bases: [server, validating]
servers:
  webhook: {ended: OOMKilled}
args: ['-']
expect:
  request: passes
  exitStatus: 0
  findings: [ServerOutOfMemory, PassesNow]
