kinds:
- {resource: configmaps, fields: ['data["ca.crt"]'], encoding: pem}
