apiVersion: v1
kind: Secret
metadata: {namespace: shop, name: ca}
data:
  tls.crt: {{ pem "stray" | base64 }}
