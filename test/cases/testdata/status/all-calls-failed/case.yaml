# The Pod is sound, and its cluster IP leads nowhere. The only evidence is the one call that has failed.
bases: [server, validating]
network:
- {to: service, do: refuse}
args: [--strict]
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [AllCallsFailed]
