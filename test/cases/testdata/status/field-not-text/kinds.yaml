kinds:
- {resource: issuers.cert-manager.io, fields: [spec.vault]}
