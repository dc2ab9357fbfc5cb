# The URL has a Service's DNS name, which the API server cannot resolve.
bases: [server, validating]
expect:
  request: fails
  error: failed calling webhook
  exitStatus: 1
  findings: [CallsFailing/URLNamesService]
