# A CRD has a placeholder beside the annotation.
bases: [server, validating, chart, conversion]
expect:
  request: passes
  exitStatus: 0
  findings: [BundleInManifest/PlaceholderInCRD]
