# A sound server: one Pod behind the Service shop/webhook, with a certificate from "ca".
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: Secret
metadata: {namespace: shop, name: webhook-tls}
stringData:
  ca.crt: {{ pem "ca" | quote }}
  tls.crt: {{ pem "serving" | quote }}
  tls.key: {{ key "serving" | quote }}
---
apiVersion: v1
kind: Service
metadata: {namespace: shop, name: webhook}
spec:
  selector: {app: webhook}
  ports:
  - {name: https, port: 443, targetPort: 9443}
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: shop, name: webhook}
spec:
  selector:
    matchLabels: {app: webhook}
  template:
    metadata:
      labels: {app: webhook}
    spec:
      containers:
      - name: server
        image: none
        ports:
        - {name: https, containerPort: 9443}
        volumeMounts:
        - {name: tls, mountPath: /tls}
      volumes:
      - name: tls
        secret: {secretName: webhook-tls}
