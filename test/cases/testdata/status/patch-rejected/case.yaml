# A validating webhook replies with a patch.
bases: [server, validating]
servers:
  webhook:
    reply: {merge: {response: {patchType: JSONPatch, patch: W10=}}}
expect:
  request: fails
  error: failed calling webhook
  exitStatus: 1
  findings: [ServerCallFailed/PatchRejected]
