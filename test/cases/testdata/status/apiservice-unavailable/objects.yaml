apiVersion: v1
kind: Service
metadata: {namespace: shop, name: webhook}
$patch: delete
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.shop.example.com}
spec: {caBundle: null}
