apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: shop
  name: webhook
  annotations:
    cainjector.dev/restarted: '{"fingerprints": ["{{ fingerprint "serving" }}"], "time": "{{ days -1 }}"}'
---
apiVersion: v1
kind: Secret
metadata:
  namespace: shop
  name: webhook-tls
  annotations:
    cert-manager.io/allow-direct-injection: "true"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: shop
  annotations:
    cert-manager.io/inject-ca-from-secret: shop/webhook-tls
