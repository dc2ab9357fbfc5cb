# The Pod has run for a long time and is not ready. Its log repeats one error among other lines.
bases: [server, validating]
servers:
  webhook:
    status:
      phase: Running
      containerStatuses:
      - {name: server, image: none, imageID: none, state: {running: {startedAt: "2020-01-01T00:00:00Z"}}}
    log: |
      I0101 00:00:00.000000 1 main.go:10] "Serving securely"
      E0101 00:00:01.000000 1 collect.go:42] "Cannot reach a node" err="x509: certificate has no IP SANs"
      I0101 00:00:10.000000 1 health.go:7] "Not ready"
      E0101 00:00:16.000000 1 collect.go:42] "Cannot reach a node" err="x509: certificate has no IP SANs"
      I0101 00:00:20.000000 1 health.go:7] "Not ready"
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [NoEndpoints/PodsNotReady]
