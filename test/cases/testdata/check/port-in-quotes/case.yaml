# The port of the Service is a string.
bases: [server, validating, chart]
expect:
  request: fails
  error: cannot unmarshal string
  exitStatus: 1
  findings: [ManifestInvalid/PortInQuotes]
