kinds:
- {resource: widgets.deprecated.example.org, fields: [spec.caBundle]}
