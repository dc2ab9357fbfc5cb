# The declared field of a kind holds an object.
bases: [server, validating, injected]
args: [--extra-kinds=kinds.yaml, issuers/shop/vault]
expect:
  request: passes
  exitStatus: 1
  findings: [TargetUnsuitable/FieldNotText]
  noCommand: the injector's settings are in a chart's values or a file
