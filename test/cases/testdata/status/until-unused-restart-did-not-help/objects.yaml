apiVersion: v1
kind: Secret
metadata: {namespace: shop, name: ca}
data:
  ca.crt: {{ pem "other-ca" | base64 }}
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
---
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: shop
  name: webhook
  annotations:
    cainjector.dev/restarted: '{"fingerprints": ["{{ fingerprint "serving" }}"], "time": "{{ days -1 }}"}'
