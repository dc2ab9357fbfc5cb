# The target was made again from its manifest, which has no bundle. The server writes that when it starts.
bases: [server, validating, self-managed]
expect:
  request: fails
  error: unknown authority
  exitStatus: 1
  findings: [ServerUntrusted/OwnBundleLost]
