# cert-manager's injector leads, and no cainjector does. That is no headline, and nothing is to be turned off.
bases: [server, validating, injected]
alone: true
args: [--strict]
expect:
  request: passes
  exitStatus: 0
