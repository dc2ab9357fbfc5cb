# The packets for the cluster IP are dropped, and the error is piped in.
bases: [server, validating]
network:
- {to: service, do: drop}
args: ['-']
expect:
  request: fails
  error: failed calling webhook
  exitStatus: 1
  findings: [CallsFailing/CallTimedOut]
