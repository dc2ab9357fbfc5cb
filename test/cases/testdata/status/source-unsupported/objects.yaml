apiVersion: v1
kind: Secret
metadata: {namespace: shop, name: ca}
data:
  ca.crt: {{ pem "ca" | replace "CERTIFICATE" "TRUSTED CERTIFICATE" | base64 }}
