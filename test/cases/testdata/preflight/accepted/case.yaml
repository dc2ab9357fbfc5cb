# The user knows that the webhook blocks its own Pods. The page does not call that a cluster without a deadlock.
bases: [server, validating]
args: ["--accept=BlocksOwnPods:vwc/shop"]
expect:
  request: fails
  error: connection refused
  exitStatus: 0
