# The users of a ConfigMap are not known.
bases: [server, validating, injected]
args: [--extra-kinds=kinds.yaml, configmap/shop/trust]
expect:
  request: passes
  exitStatus: 0
  findings: [RetentionUnsupported/RetentionOfDeclaredKind]
