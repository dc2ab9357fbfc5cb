apiVersion: v1
kind: ConfigMap
metadata:
  namespace: shop
  name: trust
  annotations:
    cert-manager.io/inject-ca-from-secret: shop/ca
    cainjector.dev/retain: until-unused
data:
  ca.crt: {{ pem "ca" | quote }}
