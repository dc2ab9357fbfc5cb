# cert-manager's injector has applied the bundle.
bases: [server, validating, injected]
args: [--strict]
expect:
  request: passes
  exitStatus: 1
  findings: [CertManagerOwnership]
