# The API server's packets to the Pod are dropped, and its kubelet refuses a port-forward.
bases: [server, validating]
network:
- {to: webhook, do: drop}
- {to: node, do: refuse}
expect:
  request: fails
  error: failed calling webhook
  exitStatus: 1
  findings: [ServerBlocked/ServerSilentAndUnforwarded]
  noCommand: the server's node is out of reach, so not even the log can be read
