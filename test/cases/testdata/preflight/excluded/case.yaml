# --exclude leaves out the note on a webhook that guards its injector, so --strict passes.
bases: [server, validating, injected]
args: [--strict, --exclude=vwc/shop]
expect:
  request: passes
  exitStatus: 0
