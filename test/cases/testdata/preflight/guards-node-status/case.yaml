# The webhook fails closed on the status of Nodes, so a new Node never becomes ready.
bases: [server, validating]
newNode: true
alone: true
servers:
  webhook:
    status:
      phase: Pending
      conditions:
      - {type: PodScheduled, status: "False", reason: Unschedulable, message: "0/1 nodes are available: 1 node(s) had untolerated taint(s)."}
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [BlocksNodes]
  repairs: true
