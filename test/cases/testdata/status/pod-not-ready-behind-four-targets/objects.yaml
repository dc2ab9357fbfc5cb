apiVersion: v1
kind: Event
metadata: {namespace: shop, name: unhealthy}
involvedObject: {kind: Pod, namespace: shop, name: webhook-0}
type: Warning
reason: Unhealthy
message: "Readiness probe failed: HTTP probe failed with statuscode: 500"
lastTimestamp: {{ now | quote }}
