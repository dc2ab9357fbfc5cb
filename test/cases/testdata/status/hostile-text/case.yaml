# A rule and a subject have text that could pass for a command, or that a terminal would act on.
bases: [server, validating]
certificates:
  ca: {isCA: true, commonName: "ca\e[2J\u202e"}
args: [--call=false, -o, wide]
expect:
  request: fails
  error: not found
  exitStatus: 1
  findings: [ServiceNotFound/Leftover]
