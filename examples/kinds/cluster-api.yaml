# Cluster API's runtime extensions. The field takes at most 51,200 characters of base64, which is
# about 30 RSA certificates, including retired certificates.
kinds:
  - resource: extensionconfigs.runtime.cluster.x-k8s.io
    fields: [spec.clientConfig.caBundle]
