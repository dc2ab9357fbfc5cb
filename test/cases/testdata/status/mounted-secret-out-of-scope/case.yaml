# The mounted Secret is outside the namespaces in which Secrets are read. The page says that it was not checked.
bases: [server, validating]
args: [--source-namespaces=other]
expect:
  request: passes
  exitStatus: 0
