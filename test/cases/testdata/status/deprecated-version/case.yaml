# The API server warns of each request for a deprecated version, and status makes such requests to try the conversion. The page has no warning.
bases: [server, conversion]
expect:
  request: passes
  exitStatus: 0
