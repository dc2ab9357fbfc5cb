# A mutating webhook on the Pods of another namespace reads the name of the request, which a ReplicaSet's request lacks.
bases: [server, mutating, policy]
certificates:
  policy: {issuer: ca, host: webhook.shop-policy.svc}
expect:
  request: fails
  error: "no such key: name"
  exitStatus: 1
  findings: [MatchConditionFailed/ConditionReadsName]
  repairs: true
