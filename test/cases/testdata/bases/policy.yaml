# A second sound server, in the namespace shop-policy. The case declares the certificate "policy".
apiVersion: v1
kind: Namespace
metadata: {name: shop-policy}
---
apiVersion: v1
kind: Secret
metadata: {namespace: shop-policy, name: webhook-tls}
stringData:
  ca.crt: {{ pem "ca" | quote }}
  tls.crt: {{ pem "policy" | quote }}
  tls.key: {{ key "policy" | quote }}
---
apiVersion: v1
kind: Service
metadata: {namespace: shop-policy, name: webhook}
spec:
  selector: {app: webhook}
  ports:
  - {name: https, port: 443, targetPort: 9443}
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: shop-policy, name: webhook}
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
