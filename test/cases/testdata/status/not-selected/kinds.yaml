kinds:
- {resource: configmaps, fields: ['data["ca.crt"]'], encoding: pem, selector: inject=true}
