# The injector restarted the workload a day ago, and the second Pod has never become ready.
bases: [server, validating]
certificates:
  old: {issuer: ca, from: -60, until: 30}
servers:
  webhook:
    certificate: old
    conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]
  webhook-1:
    status: {phase: Running}
args: [--restart-stale-servers=always]
expect:
  request: passes
  exitStatus: 0
  findings: [RestartFailed/RestartStuck]
