# The retention is set on the Certificate, where it has no effect.
bases: [server, validating, injected]
edit: |
  /cainjector.dev\/retain:/d
expect:
  request: passes
  exitStatus: 0
  findings: [AnnotationOnCertificate]
  repairs: true
