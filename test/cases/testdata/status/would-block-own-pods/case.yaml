# The webhook guards its own Pods. While one is ready, that is a note.
bases: [server, validating]
args: [--strict]
expect:
  request: passes
  exitStatus: 1
  findings: [BlocksOwnPods]
