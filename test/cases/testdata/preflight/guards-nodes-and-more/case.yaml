# The webhook guards ConfigMaps and the updates of Nodes, so a new Node keeps its taint. The patch spares only the Nodes.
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
