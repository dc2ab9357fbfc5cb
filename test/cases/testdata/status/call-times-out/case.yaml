# The handler takes longer than the timeout.
bases: [server, validating]
servers:
  webhook:
    reply: {when: AdmissionReview, delay: 1m}
expect:
  request: fails
  error: failed calling webhook
  exitStatus: 1
  findings: [CallsFailing/CallTimedOut]
