apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: shop
  managedFields: [{manager: cert-manager-cainjector, operation: Apply}]
