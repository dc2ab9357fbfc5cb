apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {namespace: shop, name: webhook}
status:
  notAfter: {{ days 20 | quote }}
  renewalTime: {{ days 5 | quote }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: shop, annotations: null}
webhooks:
- name: validate.shop.example.com
  clientConfig:
    caBundle: {{ pem "serving" | base64 }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {namespace: shop, name: issuer}
spec: {ca: null, selfSigned: {}}
