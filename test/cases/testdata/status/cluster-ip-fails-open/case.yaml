# The cluster IP leads nowhere, and only the counts show that our request has skipped the webhook.
bases: [server, validating]
network:
- {to: service, do: refuse}
expect:
  request: skipped
  exitStatus: 1
  findings: [CallsFailing/ClusterIPUnreachable]
