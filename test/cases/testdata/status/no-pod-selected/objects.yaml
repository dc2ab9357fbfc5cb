apiVersion: apps/v1
kind: Deployment
metadata: {namespace: shop, name: webhook}
$patch: delete
