# The target calls a Service that the input lacks, and the Certificate is for one that it has.
bases: [server, validating, chart]
expect:
  request: fails
  error: not found
  exitStatus: 1
  findings: [ServiceNotFound/ServiceMisnamed]
