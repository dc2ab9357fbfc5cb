apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {namespace: shop, name: webhook}
spec:
  usages: [client auth]
