# The user may not read the mounted Secret. The page says which right would show whether it exists.
bases: [server, validating]
lacks: [get secrets]
expect:
  request: passes
  exitStatus: 0
