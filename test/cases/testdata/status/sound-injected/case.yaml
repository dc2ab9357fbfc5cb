# The bundle has been injected, and the injector leads.
bases: [server, validating, injected, leader]
args: [--lease-namespace=shop, --strict]
expect:
  request: passes
  exitStatus: 0
