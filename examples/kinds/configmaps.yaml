# A CA as plain PEM in ConfigMaps. The selector spares the injector all other ConfigMaps.
kinds:
  - resource: configmaps
    fields: ['data["ca.crt"]']
    encoding: pem
    selector: cainjector.dev/inject=true
