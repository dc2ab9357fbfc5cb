# The injector ignores the source's namespace.
bases: [server, validating, injected]
args: [--ignore-namespaces=shop]
expect:
  request: passes
  exitStatus: 1
  findings: [SourceOutOfScope]
  noCommand: the injector's settings are in a chart's values or a file
