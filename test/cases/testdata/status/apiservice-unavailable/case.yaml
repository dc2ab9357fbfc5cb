# The APIService's Service is gone. Without a check of servers, that is a note beside the empty bundle.
bases: [server, apiservice]
args: [--verify=false]
expect:
  request: fails
  exitStatus: 1
  findings: [BundleEmpty, APIServiceUnavailable]
