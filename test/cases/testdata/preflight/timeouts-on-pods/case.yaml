# Two webhooks on their own Pods fail open after 30 and 10 seconds. A Service with no endpoint refuses at once, so the Pods start.
bases: [server, validating, mutating]
args: [--strict]
expect:
  request: passes
  exitStatus: 0
