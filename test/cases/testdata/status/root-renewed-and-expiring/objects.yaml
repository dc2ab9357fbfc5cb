apiVersion: v1
kind: Secret
metadata: {namespace: shop, name: root}
stringData:
  ca.crt: {{ pem "renewed-ca" | quote }}
  tls.crt: {{ pem "renewed-ca" | quote }}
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
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {namespace: shop, name: issuer}
$patch: delete
---
apiVersion: cert-manager.io/v1
kind: ClusterIssuer
metadata: {name: shop}
spec:
  ca: {secretName: root}
status:
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {namespace: shop, name: webhook}
spec:
  issuerRef: {kind: ClusterIssuer, name: shop}
