# The server is unschedulable, because its own webhook keeps the taint on the new Node.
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
  findings: [NoEndpoints/CycleClosed]
  repairs: true
