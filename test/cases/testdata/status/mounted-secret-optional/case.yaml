# The deleted Secret is optional, as for a server that creates it when it starts.
bases: [server, validating, self-managed]
deleted: Secret
args: [--strict]
expect:
  request: passes
  exitStatus: 0
