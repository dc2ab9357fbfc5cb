apiVersion: v1
kind: Secret
metadata: {namespace: shop, name: ca}
data:
  ca.crt: {{ slice (pem "ca") 0 200 | base64 }}
