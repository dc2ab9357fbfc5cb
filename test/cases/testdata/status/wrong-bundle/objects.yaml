apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: shop
  annotations:
    meta.helm.sh/release-name: shop
    meta.helm.sh/release-namespace: shop
webhooks:
- name: validate.shop.example.com
  clientConfig:
    caBundle: {{ pem "other-ca" | base64 }}
