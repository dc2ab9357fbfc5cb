apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {namespace: shop, name: webhook}
status:
  notAfter: {{ days 20 | quote }}
  renewalTime: {{ days 5 | quote }}
