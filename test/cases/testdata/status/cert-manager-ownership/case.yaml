# cert-manager's injector has applied the bundle, and a cainjector leads: a migration is under way.
bases: [server, validating, injected, leader]
args: [--strict, --lease-namespace=shop]
expect:
  request: passes
  exitStatus: 1
  findings: [CertManagerOwnership]
