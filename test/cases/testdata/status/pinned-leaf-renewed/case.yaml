# The bundle is an earlier certificate of the server's.
bases: [server, validating]
certificates:
  earlier: {issuer: ca}
expect:
  request: fails
  error: unknown authority
  exitStatus: 1
  findings: [ServerUntrusted/PinnedLeafRenewed]
  repairs: true
