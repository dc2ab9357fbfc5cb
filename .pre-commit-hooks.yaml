- id: cainjector-check
  name: cainjector check
  description: Find mistakes in the CA injection of webhooks, APIServices and CRDs.
  entry: cainjector check
  language: golang
  types: [yaml]
  # A chart's templates have to be rendered first.
  exclude: (^|/)templates/
  # One run must see all the files, as they refer to each other.
  require_serial: true
