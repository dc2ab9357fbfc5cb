apiVersion: v1
kind: Service
metadata: {namespace: shop, name: webhook}
spec: {type: ExternalName, externalName: localhost, selector: null}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: shop}
webhooks:
- name: validate.shop.example.com
  clientConfig:
    service:
      port: {{ port }}
