# The webhook is called through default/kubernetes, and its APIService is sound.
bases: [server, validating, apiservice]
args: [validate.shop.example.com]
expect:
  request: passes
  exitStatus: 0
