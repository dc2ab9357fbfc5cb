# The finding is accepted for another target, and so it counts for this target.
bases: [server, validating]
args: [--strict, "--accept=NoEndpoints:mwc/shop,BundleEmpty"]
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [NoEndpoints/ScaledToZero]
