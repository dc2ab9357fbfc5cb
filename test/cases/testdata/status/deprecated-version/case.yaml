# The API server warns of each request for a deprecated version, and we make those to try the conversion. The page has no warning.
bases: [server, conversion]
expect:
  request: passes
  exitStatus: 0
