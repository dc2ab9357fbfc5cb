apiVersion: v1
kind: Secret
metadata: {namespace: shop, name: root}
stringData:
  ca.crt: {{ pem "renewed-ca" | quote }}
  tls.crt: {{ pem "renewed-ca" | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: shop, name: webhook}
spec:
  template:
    spec:
      volumes: [{name: tls, secret: null, emptyDir: {}}]
