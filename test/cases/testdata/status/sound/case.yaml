# Each kind of target is sound, and the page has nothing but its table.
bases: [server, validating, mutating, conversion, apiservice]
expect:
  request: passes
  exitStatus: 0
