apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.shop.example.org
  annotations:
    cert-manager.io/inject-ca-from-secret: shop/ca
spec: {conversion: null}
