apiVersion: v1
kind: ConfigMap
metadata:
  namespace: shop
  name: left
  annotations:
    cainjector.dev/inject-ca-from-configmap: shop/right
data:
  ca.crt: {{ pem "ca" | quote }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: shop
  name: right
  annotations:
    cainjector.dev/inject-ca-from-configmap: shop/left
data:
  ca.crt: {{ pem "ca" | quote }}
