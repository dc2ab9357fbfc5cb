# The webhook takes only DELETE and CONNECT.
bases: [server, validating]
args: [validate.shop.example.com, --strict]
expect:
  request: passes
  exitStatus: 0
  findings: [HandlerNotCalled/NoHarmlessRequest]
