apiVersion: v1
kind: Secret
metadata: {namespace: shop, name: ca}
data:
  ca.crt: {{ "see the wiki" | base64 }}
