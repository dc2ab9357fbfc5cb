apiVersion: v1
kind: Secret
metadata: {namespace: shop, name: webhook-tls}
$patch: delete
