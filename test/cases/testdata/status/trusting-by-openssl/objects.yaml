apiVersion: v1
kind: ConfigMap
metadata:
  namespace: shop
  name: trust
  annotations:
    cert-manager.io/inject-ca-from-secret: shop/ca
data:
  ca.crt: {{ print (pem "ca") (pem "other-ca" | replace "CERTIFICATE" "TRUSTED CERTIFICATE") | quote }}
