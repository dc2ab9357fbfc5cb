# A denial is an answer.
bases: [server, validating]
servers:
  webhook:
    reply: {when: cainjector-probe, merge: {response: {allowed: false}}}
expect:
  request: passes
  exitStatus: 0
