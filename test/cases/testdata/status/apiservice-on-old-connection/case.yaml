# The targetPort of an aggregated API has become the metrics port. The API server's open connection hides that.
bases: [server, apiservice]
servers:
  webhook:
    metrics: {}
then: >-
  kubectl patch service -n shop webhook -p '{"spec":{"ports":[{"port":443,"targetPort":8443}]}}'
expect:
  request: passes
  exitStatus: 0
  findings: [OldConnectionInUse/WrongTargetPort]
