# The same server, and a user who may not ask what its ServiceAccount may do.
bases: [server, validating, self-managed]
lacks: [create subjectaccessreviews]
expect:
  request: passes
  exitStatus: 0
  findings: [SelfManagementUnconfirmed]
