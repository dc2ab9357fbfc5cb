# kustomize has given the Certificate a prefix, and not the annotation.
bases: [server, validating, chart]
expect:
  request: fails
  error: unknown authority
  exitStatus: 1
  findings: [CertificateRenamed]
