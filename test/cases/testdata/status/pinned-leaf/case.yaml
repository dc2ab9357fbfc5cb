# The bundle is the server's own certificate, which works until that is renewed.
bases: [server, validating]
expect:
  request: passes
  exitStatus: 0
  findings: [BundlePinsLeaf]
  repairs: true
