# The webhook is called through default/kubernetes, and its APIService does not exist.
bases: [server, validating]
expect:
  request: fails
  exitStatus: 1
  findings: [CallsFailing/AggregatedAPIFails]
