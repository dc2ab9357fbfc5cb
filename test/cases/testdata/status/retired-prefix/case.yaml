# The only annotation has cert-manager's old prefix.
bases: [server, validating, injected]
expect:
  request: passes
  exitStatus: 1
  findings: [UnknownAnnotation/RetiredPrefix]
  repairs: true
