# The injector ignores the source's namespace.
bases: [server, validating, injected]
args: [--ignore-namespaces=shop]
expect:
  request: passes
  exitStatus: 1
  findings: [SourceOutOfScope]
