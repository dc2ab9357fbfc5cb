# The error names no webhook, and the counts do. The patch fails only on objects that are not like ours.
bases: [server, mutating]
servers:
  webhook:
    reply:
      when: order
      # It adds /data/x.
      merge: {response: {patchType: JSONPatch, patch: W3sib3AiOiJhZGQiLCJwYXRoIjoiL2RhdGEveCIsInZhbHVlIjoieSJ9XQ==}}
args: ['-']
expect:
  request: fails
  error: add operation does not apply
  exitStatus: 2
  findings: [ErrorNotRetried/PatchNotRetried]
