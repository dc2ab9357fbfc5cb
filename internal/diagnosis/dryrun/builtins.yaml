# The smallest content that is valid for each built-in resource that webhooks guard, in the order in which they are tried.
- resource: configmaps
- resource: serviceaccounts
- resource: pods
  content:
    # The Pod meets the restricted Pod Security Standard, and its image cannot be pulled.
    spec: &pod
      containers:
      - name: main
        image: cainjector.invalid/dry-run:1
        securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
- resource: deployments.apps
  content: &workload
    spec:
      selector: &selector {matchLabels: {app: cainjector-dry-run}}
      template: {metadata: {labels: {app: cainjector-dry-run}}, spec: *pod}
- {resource: statefulsets.apps, content: *workload}
- {resource: daemonsets.apps, content: *workload}
- {resource: replicasets.apps, content: *workload}
- resource: jobs.batch
  content: &job {spec: {template: {spec: {<<: *pod, restartPolicy: Never}}}}
- resource: cronjobs.batch
  content: {spec: {schedule: "@yearly", jobTemplate: *job}}
- resource: services
  content: {spec: {ports: [{port: 80}]}}
- resource: ingresses.networking.k8s.io
  content: {spec: {defaultBackend: {service: {name: cainjector-dry-run, port: {number: 80}}}}}
- resource: networkpolicies.networking.k8s.io
  content: {spec: {podSelector: *selector}}
- resource: persistentvolumeclaims
  content: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
- resource: poddisruptionbudgets.policy
  content: {spec: {maxUnavailable: 1, selector: *selector}}
- resource: horizontalpodautoscalers.autoscaling
  content: {spec: {maxReplicas: 1, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: cainjector-dry-run}}}
- resource: leases.coordination.k8s.io
- resource: roles.rbac.authorization.k8s.io
- resource: rolebindings.rbac.authorization.k8s.io
  content: {roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}}
- resource: namespaces
- resource: secrets
