apiVersion: v1
kind: Namespace
metadata: {name: shop-tenant}
---
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: shop-tenant
  name: trust
  annotations:
    cert-manager.io/inject-ca-from-secret: shop/ca
