# The ConfigMap lacks the label that its declared kind selects.
bases: [server, validating, injected]
args: [--extra-kinds=kinds.yaml, configmap/shop/trust]
edit: |
  s/^  labels:/  labels:\n    inject: "true"/
expect:
  request: passes
  exitStatus: 1
  findings: [NotAnnotated/NotSelected]
  repairs: true
