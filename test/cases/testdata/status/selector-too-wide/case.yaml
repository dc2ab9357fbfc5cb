# The Service also selects the Pods of a workload that is no server.
bases: [server, validating]
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [ServerNotListening/SelectorTooWide]
  repairs: true
