# On top of "validating": its bundle has been injected from the Secret shop/ca.
apiVersion: v1
kind: Secret
metadata:
  namespace: shop
  name: ca
  annotations:
    cert-manager.io/allow-direct-injection: "true"
data:
  ca.crt: {{ pem "ca" | base64 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: shop
  annotations:
    cert-manager.io/inject-ca-from-secret: shop/ca
