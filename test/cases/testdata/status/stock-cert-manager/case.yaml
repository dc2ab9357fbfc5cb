# cert-manager's injector leads, and no cainjector does. The output does not mention that injector, and nothing is to be turned off.
bases: [server, validating, injected]
alone: true
args: [--strict]
expect:
  request: passes
  exitStatus: 0
