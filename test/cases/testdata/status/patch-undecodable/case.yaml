# A mutating webhook replies with {} as its patch.
bases: [server, mutating]
servers:
  webhook:
    reply: {merge: {response: {patchType: JSONPatch, patch: e30=}}}
expect:
  request: fails
  error: cannot unmarshal
  exitStatus: 1
  findings: [ServerCallFailed/PatchUndecodable]
