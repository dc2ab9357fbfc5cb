apiVersion: apps/v1
kind: Deployment
metadata: {namespace: shop, name: webhook}
spec:
  template:
    metadata:
      labels: {app.kubernetes.io/component: webhook}
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: shop, name: worker}
spec:
  selector:
    matchLabels: {app: webhook, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app: webhook, app.kubernetes.io/component: worker}
    spec:
      containers:
      - name: server
        image: none
