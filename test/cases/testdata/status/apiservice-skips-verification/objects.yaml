apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1.shop.example.com
  annotations:
    cert-manager.io/inject-ca-from-secret: shop/ca
spec: {insecureSkipTLSVerify: true, caBundle: null}
