# The server at a URL answers us, and not the API server.
bases: [server, validating]
certificates:
  local: {issuer: ca, host: 127.0.0.1}
servers:
  url: {certificate: local}
expect:
  request: fails
  exitStatus: 1
  findings: [CallsFailing/URLUnreachable]
  noCommand: the control plane's settings and network are outside the cluster
