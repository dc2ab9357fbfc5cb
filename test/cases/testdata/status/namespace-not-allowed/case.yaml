# A tenant's ConfigMap names a Secret of another namespace.
bases: [server, validating, injected]
args: [--extra-kinds=kinds.yaml, configmap/shop-tenant/trust]
expect:
  request: passes
  exitStatus: 1
  findings: [NamespaceNotAllowed]
