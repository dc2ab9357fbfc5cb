kinds:
- {resource: vaults.example.net, fields: [spec.caBundle]}
