apiVersion: v1
kind: Secret
metadata:
  namespace: shop
  name: ca
  annotations:
    cert-manager.io/allow-direct-injection: null
