apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {namespace: shop, name: webhook}
status:
  notAfter: {{ days 28 | quote }}
  renewalTime: {{ days -2 | quote }}
  conditions: [{type: Ready, status: "True"}, {type: Issuing, status: "False", message: "The certificate request has failed: denied"}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: shop
  name: cert-manager
  labels: {app.kubernetes.io/name: cert-manager, app.kubernetes.io/component: controller}
spec:
  replicas: 1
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
