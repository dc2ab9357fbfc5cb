# The webhook is called through default/kubernetes, and its APIService has no ready Pod.
bases: [server, validating, apiservice]
servers:
  webhook: {noPods: true}
args: [validate.shop.example.com]
expect:
  request: fails
  exitStatus: 1
  findings: [NoEndpoints/AggregatedAPIFails, NoEndpoints/NoPodCreated]
  noCommand: the command is under the target that is to blame
