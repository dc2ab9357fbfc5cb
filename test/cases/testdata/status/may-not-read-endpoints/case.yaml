# The user may not list EndpointSlices.
bases: [server, validating]
lacks: [list endpointslices]
expect:
  request: passes
  exitStatus: 2
  findings: [ServerNotChecked/EndpointsUnread]
