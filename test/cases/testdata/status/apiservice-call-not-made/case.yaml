# The user's call to the aggregated API is lost on its way to the API server.
bases: [server, apiservice]
unreachable: /apis/shop.example.com/v1
expect:
  request: passes
  exitStatus: 2
  findings: [ServerNotChecked/APICallNotMade]
