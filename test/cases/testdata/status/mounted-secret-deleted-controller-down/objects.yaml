apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: shop
  name: cert-manager
  labels: {app.kubernetes.io/name: cert-manager, app.kubernetes.io/component: controller}
spec:
  replicas: 0
  selector:
    matchLabels: {app.kubernetes.io/name: cert-manager, app.kubernetes.io/component: controller}
  template:
    metadata:
      labels: {app.kubernetes.io/name: cert-manager, app.kubernetes.io/component: controller}
    spec:
      containers:
      - name: server
        image: none
        args: [--cluster-resource-namespace=$(POD_NAMESPACE)]
