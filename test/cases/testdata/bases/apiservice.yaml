# An aggregated API.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.shop.example.com}
spec:
  group: shop.example.com
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 100
  service: {namespace: shop, name: webhook}
  caBundle: {{ pem "ca" | base64 }}
