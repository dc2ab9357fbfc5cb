apiVersion: v1
kind: Secret
metadata: {namespace: shop, name: ca}
data:
  ca.crt: {{ print (pem "ca") (key "ca") (pem "other-ca") | base64 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: shop
  annotations:
    cert-manager.io/inject-apiserver-ca: "true"
    cainjector.dev/distrust: 0123456789ab
    cainjector.dev/restart: always
    cainjector.dev/retain: 2 days
