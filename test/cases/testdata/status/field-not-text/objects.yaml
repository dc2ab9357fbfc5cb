apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  namespace: shop
  name: vault
  annotations:
    cert-manager.io/inject-ca-from-secret: shop/ca
spec:
  vault: {server: vault.example.com}
