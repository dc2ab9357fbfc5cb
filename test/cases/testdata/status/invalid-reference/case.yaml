# The reference has no namespace.
bases: [server, validating, injected]
edit: |
  s|from-secret: ca|from-secret: shop/ca|
expect:
  request: passes
  exitStatus: 1
  findings: [InvalidReference]
  repairs: true
