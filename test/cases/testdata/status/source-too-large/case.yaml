# The source has so many CAs that no API server would take them in each of eight entries.
bases: [server, validating, injected]
expect:
  request: passes
  exitStatus: 1
  findings: [BundleTooLarge]
