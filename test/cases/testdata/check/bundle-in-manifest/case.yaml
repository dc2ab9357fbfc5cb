# The manifest has a placeholder beside the annotation. The first install works, and each upgrade undoes it.
bases: [server, validating, chart]
expect:
  request: passes
  exitStatus: 0
  findings: [BundleInManifest]
