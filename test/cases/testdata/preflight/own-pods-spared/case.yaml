# The webhook guards its own namespace, and spares its own Pods by their label.
bases: [server, validating, neighbours]
expect:
  request: passes
  exitStatus: 0
