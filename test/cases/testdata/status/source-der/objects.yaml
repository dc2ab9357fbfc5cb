apiVersion: v1
kind: Secret
metadata: {namespace: shop, name: ca}
data:
  ca.crt: {{ der "ca" | base64 }}
