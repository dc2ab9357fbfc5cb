apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.shop.example.com}
spec: {insecureSkipTLSVerify: true, caBundle: null}
