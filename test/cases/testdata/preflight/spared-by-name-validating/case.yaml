# A validating webhook spares its own Pods by their name, which they have by then.
bases: [server, validating]
expect:
  request: passes
  exitStatus: 0
