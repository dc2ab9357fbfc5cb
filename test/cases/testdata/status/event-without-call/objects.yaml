apiVersion: v1
kind: Event
metadata: {namespace: shop, name: failed}
involvedObject: {kind: Deployment, namespace: shop, name: webhook}
type: Warning
reason: FailedCreate
lastTimestamp: {{ days 0.0075 | quote }}
message: 'Error creating: failed calling webhook "validate.shop.example.com": failed to call webhook: Post "https://webhook.shop.svc:443/admit?timeout=10s": EOF'
