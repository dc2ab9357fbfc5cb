# A webhook on the scheduler's Lease fails open after 10 seconds, and its cluster IP drops packets.
bases: [server, validating]
network:
- {to: service, do: drop}
alone: true
expect:
  request: fails
  error: deadline exceeded
  exitStatus: 2
  findings: [TimeoutsTooLong]
  repairs: true
