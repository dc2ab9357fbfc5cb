apiVersion: v1
kind: Secret
metadata: {namespace: shop, name: root}
stringData:
  ca.crt: {{ pem "renewed-ca" | quote }}
  tls.crt: {{ pem "renewed-ca" | quote }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: shop
  annotations: {cert-manager.io/inject-ca-from: null, cert-manager.io/inject-ca-from-secret: shop/root}
webhooks:
- name: validate.shop.example.com
  clientConfig:
    caBundle: {{ pem "renewed-ca" | base64 }}
