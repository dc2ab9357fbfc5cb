apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.deprecated.example.org}
spec:
  group: deprecated.example.org
  scope: Namespaced
  names: {plural: widgets, kind: Widget}
  versions:
  - {name: v1, served: true, storage: true, deprecated: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: deprecated.example.org/v1
kind: Widget
metadata:
  namespace: shop
  name: gateway
  annotations:
    cert-manager.io/inject-ca-from-secret: shop/ca
spec:
  caBundle: {{ pem "ca" | base64 }}
