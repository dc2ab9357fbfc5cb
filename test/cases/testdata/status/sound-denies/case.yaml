# A denial is an answer.
bases: [server, validating]
servers:
  webhook:
    reply: {when: cainjector-dry-run, merge: {response: {allowed: false}}}
expect:
  request: passes
  exitStatus: 0
