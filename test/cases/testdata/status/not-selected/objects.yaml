apiVersion: v1
kind: ConfigMap
metadata:
  namespace: shop
  name: trust
  annotations:
    cert-manager.io/inject-ca-from-secret: shop/ca
data:
  ca.crt: {{ pem "ca" | quote }}
