# A program that is no deploy tool has written the leaf as the bundle, and the server may not write the target.
bases: [server, validating, self-managed]
expect:
  request: passes
  exitStatus: 0
  findings: [BundlePinsLeaf]
