# The Pod is sound, and its cluster IP leads nowhere. The count of failed calls rises while the command runs.
bases: [server, validating]
network:
- {to: service, do: refuse}
traffic: true
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [CallsFailing]
