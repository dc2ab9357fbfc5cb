apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: shop
  managedFields: [{manager: cert-manager-cainjector, operation: Apply}]
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {namespace: kube-system, name: cert-manager-cainjector-leader-election}
spec:
  holderIdentity: cert-manager-cainjector-0_1
  leaseDurationSeconds: 3600
  renewTime: {{ now | quote }}
