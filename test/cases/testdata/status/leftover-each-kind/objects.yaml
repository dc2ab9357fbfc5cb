apiVersion: v1
kind: Service
metadata: {namespace: shop, name: webhook}
$patch: delete
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: shop, name: webhook}
$patch: delete
