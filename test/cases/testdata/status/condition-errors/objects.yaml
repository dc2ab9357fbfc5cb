apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: shop}
webhooks:
- name: validate.shop.example.com
  matchConditions:
  - {name: team, expression: "object.metadata.labels['team'] == 'a'"}
