apiVersion: v1
kind: Secret
metadata: {namespace: shop, name: ca}
data:
  ca.crt: {{ print (pem "ca") "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n" | base64 }}
