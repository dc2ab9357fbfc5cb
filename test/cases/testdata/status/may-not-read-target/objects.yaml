apiVersion: v1
kind: Event
metadata: {namespace: default, name: shop}
involvedObject: {kind: ValidatingWebhookConfiguration, name: shop}
source: {component: cainjector}
type: Normal
reason: CAInjected
message: Injected the CA from Secret shop/ca.
lastTimestamp: {{ now | quote }}
