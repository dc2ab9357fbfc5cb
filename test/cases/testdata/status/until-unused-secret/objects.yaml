apiVersion: v1
kind: Secret
metadata: {namespace: shop, name: webhook-tls}
stringData:
  ca.crt: {{ pem "other-ca" | quote }}
  tls.crt: {{ pem "other-serving" | quote }}
  tls.key: {{ key "other-serving" | quote }}
---
apiVersion: v1
kind: Secret
metadata: {namespace: shop, name: ca}
data:
  ca.crt: {{ pem "other-ca" | base64 }}
  tls.crt: {{ pem "serving" | base64 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: shop
  annotations:
    cainjector.dev/retain: until-unused
webhooks:
- name: validate.shop.example.com
  clientConfig:
    caBundle: {{ print (pem "ca") (pem "other-ca") | base64 }}
