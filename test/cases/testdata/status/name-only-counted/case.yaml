# The API server has counted calls to a webhook that no object lists, as with one from its own manifest files. The error
# has the cause NameOnlyCounted.
bases: [server, validating]
deleted: ValidatingWebhookConfiguration
args: [validate.shop.example.com]
expect:
  request: passes
  exitStatus: 2
