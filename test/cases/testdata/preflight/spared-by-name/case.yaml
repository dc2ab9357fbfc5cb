# A mutating webhook spares its own Pods by their name, which they do not have yet.
bases: [server, mutating]
expect:
  request: fails
  error: "no such key: name"
  exitStatus: 1
  findings: [BlocksOwnPods/ConditionReadsName]
  repairs: true
