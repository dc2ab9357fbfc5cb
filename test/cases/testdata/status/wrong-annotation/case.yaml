# The annotation for a Certificate names a Secret.
bases: [server, validating, injected]
expect:
  request: passes
  exitStatus: 1
  findings: [WrongAnnotation]
  repairs: true
