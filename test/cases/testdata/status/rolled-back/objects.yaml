apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  namespace: shop
  name: cainjector
spec: {holderIdentity: ""}
