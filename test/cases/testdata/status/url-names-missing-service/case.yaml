# The URL has the DNS name of a Service that does not exist.
bases: [server, validating]
expect:
  request: fails
  error: failed calling webhook
  exitStatus: 1
  findings: [CallsFailing/URLNamesMissingService]
