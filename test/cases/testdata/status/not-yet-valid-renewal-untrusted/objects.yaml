apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {namespace: shop, name: issuer}
spec: {ca: null, selfSigned: {}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: shop
  annotations: null
