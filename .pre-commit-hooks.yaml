- id: cainjector-check
  name: cainjector check
  description: Find mistakes in the CA injection of webhooks, APIServices and CRDs.
  # The hook reads the whole repository, since a changed file can break a reference in a file that is not staged.
  # A chart's templates have to be rendered first.
  entry: cainjector check --ignore=templates .
  pass_filenames: false
  language: golang
  types_or: [yaml, json]
