apiVersion: v1
kind: Secret
metadata: {namespace: shop, name: ca}
$patch: delete
