apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {namespace: shop, name: issuer}
$patch: delete
---
apiVersion: v1
kind: Secret
metadata: {namespace: shop, name: webhook-tls}
$patch: delete
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: shop}
webhooks:
- name: validate.shop.example.com
  clientConfig:
    caBundle: null
