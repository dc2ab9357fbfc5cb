# Two Pods that are no servers: one in the Pod network, and one on its host's.
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: shop, name: frontend}
spec:
  selector:
    matchLabels: {app: frontend}
  template:
    metadata:
      labels: {app: frontend}
    spec:
      containers:
      - name: server
        image: none
        ports:
        - {name: https, containerPort: 8080}
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: shop, name: agent}
spec:
  selector:
    matchLabels: {app: agent}
  template:
    metadata:
      labels: {app: agent}
    spec:
      hostNetwork: true
      containers:
      - name: server
        image: none
        ports:
        - {name: https, containerPort: 9100}
