# The server may write the target, and the leaf in the bundle comes from a manifest.
bases: [server, validating, self-managed]
expect:
  request: passes
  exitStatus: 0
  findings: [BundlePinsLeaf]
