# The API server has counted calls to a webhook that no object lists, as with one from its own manifest files. The error
# has the cause NameOnlyCounted.
bases: [server, validating]
args: [validate.shop.example.com, -l, team=b]
expect:
  request: passes
  exitStatus: 2
