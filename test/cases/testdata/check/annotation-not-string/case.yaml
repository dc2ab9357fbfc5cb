# An annotation's value is true without quotes.
bases: [server, validating, chart]
expect:
  request: fails
  error: cannot unmarshal bool
  exitStatus: 1
  findings: [AnnotationNotString]
