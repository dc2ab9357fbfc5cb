# The handler panics, and the connection ends.
bases: [server, validating]
servers:
  webhook:
    reply: {when: AdmissionReview, abort: true}
expect:
  request: fails
  error: failed calling webhook
  exitStatus: 1
  findings: [CallsFailing/HandlerAborts]
