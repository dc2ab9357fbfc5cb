# Cluster API's runtime extensions.
kinds:
  - resource: extensionconfigs.runtime.cluster.x-k8s.io
    fields: [spec.clientConfig.caBundle]
