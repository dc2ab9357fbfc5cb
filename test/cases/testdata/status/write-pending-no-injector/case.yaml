# The bundle is empty, and the injector that would fill it has no Pod. The printed command stands in for it.
bases: [server, validating, injected]
servers:
  cainjector: {noPods: true}
expect:
  request: fails
  error: unknown authority
  exitStatus: 1
  findings: [ServerUntrusted/WritePending]
  repairs: true
