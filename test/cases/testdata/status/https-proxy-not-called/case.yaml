# pods/proxy goes to the API server's HTTPS_PROXY, and no real call shows whether calls do.
bases: [server, validating]
network:
- {to: node, do: pass}
- {error: "proxyconnect tcp: no route"}
args: [--call=false]
expect:
  request: fails
  error: proxyconnect
  exitStatus: 2
  findings: [APIServerUsesProxy]
