# A chart has written a bundle that is not the CA of the Secret which the Pod presents.
bases: [server, validating]
expect:
  request: fails
  error: unknown authority
  exitStatus: 1
  findings: [ServerUntrusted/WrongBundle]
  repairs: true
