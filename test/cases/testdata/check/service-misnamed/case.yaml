# The target calls a Service that the input lacks, and the Certificate is for a Service that the input has.
bases: [server, validating, chart]
expect:
  request: fails
  error: not found
  exitStatus: 1
  findings: [ServiceNotFound/ServiceMisnamed]
