apiVersion: v1
kind: Secret
metadata: {namespace: shop, name: root}
stringData:
  ca.crt: {{ pem "renewed-ca" | quote }}
  tls.crt: {{ pem "renewed-ca" | quote }}
