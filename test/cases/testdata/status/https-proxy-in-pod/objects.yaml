apiVersion: v1
kind: Pod
metadata:
  namespace: kube-system
  name: shop-apiserver
  labels: {component: kube-apiserver}
spec:
  containers:
  - name: kube-apiserver
    image: none
    env:
    - {name: HTTPS_PROXY, value: "http://admin:hunter2pass@proxy.example.com:3128"}
    - {name: NO_PROXY, value: "10.0.0.0/8,.cluster.local"}
