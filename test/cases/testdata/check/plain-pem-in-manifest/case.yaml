# The manifest has PEM where the field takes base64.
bases: [server, validating, chart]
expect:
  request: fails
  error: base64
  exitStatus: 0
  findings: [BundleInManifest/PlainPEMInManifest]
