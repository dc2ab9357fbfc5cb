# The chart was upgraded, and the image was held back. It lacks the new handler.
bases: [server, validating]
expect:
  request: fails
  error: could not find the requested resource
  exitStatus: 1
  findings: [ServerCallFailed/ImageOlderThanTarget]
