# A recent Event quotes a failure, and no real call is made.
bases: [server, validating]
servers:
  webhook:
    reply: {when: AdmissionReview, abort: true}
args: [--call=false]
expect:
  request: fails
  exitStatus: 1
  findings: [CallsFailing/HandlerAborts]
