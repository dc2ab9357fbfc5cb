# The target has neither a bundle nor an annotation. An operator could still fill it in.
bases: [server, validating, chart]
expect:
  request: fails
  error: unknown authority
  exitStatus: 0
  findings: [BundleEmpty]
