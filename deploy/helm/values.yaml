image:
  # Required. `make deploy` builds and pushes an image, and sets repository and digest.
  repository: ""
  # Empty means the chart's appVersion.
  tag: ""
  # A digest such as sha256:..., which overrides the tag.
  digest: ""
  pullPolicy: IfNotPresent
# Such as [{name: registry}].
imagePullSecrets: []

# Usually set by a parent chart.
global:
  # Replaces the registry of image.repository.
  imageRegistry: ""
  # Added to imagePullSecrets. Each is a name, or {name: ...}.
  imagePullSecrets: []

# More than one replica adds warm standbys, a PodDisruptionBudget, and spreading over nodes and zones.
replicaCount: 1
# The Deployment's strategy. Empty means Kubernetes' default, or no surge if hostNetwork is set.
strategy: {}

# Where CAs may come from. A source that is switched off is left out of both --sources and the RBAC.
sources:
  secret: true
  certificate: true
  kubeconfig: true
  configmap: true
  clustertrustbundle: true

# The kinds to inject into. A kind that is switched off is left out of both --controllers and the RBAC.
controllers:
  mutatingwebhookconfiguration: true
  validatingwebhookconfiguration: true
  apiservice: true
  customresourcedefinition: true

# More kinds to inject into. The chart grants the rights for them.
#   - resource: providers.externaldata.gatekeeper.sh
#     fields: [spec.caBundle]
#     encoding: base64     # or pem
#     selector: ""         # a label selector
extraKinds: []

# Which Secrets the injector may read, including the Secrets of Certificates.
# The items of the two lists are templates, such as "{{ .Release.Namespace }}/webhook-tls".
secretAccess:
  # cluster: every Secret. namespaces: the Secrets in the namespaces below. named: only the Secrets below.
  level: cluster
  # For the level namespaces. These namespaces must exist.
  namespaces: []
  # For the level named, as namespace/name. The namespaces must exist; the Secrets need not.
  secrets: []

# How long a certificate stays in a target after it has left its source: until-expiry, until-unused, or a duration such as 48h.
retain: until-expiry

# The SHA-256 fingerprints of certificates, or of public keys, that no target may hold. The injector records them on its Lease, and
# taking a fingerprint out of this list does not lift its revocation: see docs/revocation.md.
distrust: []

# How often the leader checks what each target's servers present. The chart then grants the rights to read Services,
# EndpointSlices, Pods, their owners and Namespaces, and applies networkPolicy.verifyEgress. 0s turns the checks off.
verifyInterval: 5m
# Also have the API server reach each Pod, which shows a firewall that blocks only the API server.
# The chart then grants the right to get pods/proxy.
verifyThroughAPIServer: false
# Targets to leave out of audits and checks of servers, as KIND/NAME. The kind and the name may be patterns, as in vwc/gke-*.
exclude: []

# Whether to restart a server that does not load its new certificate: never, annotated or always.
# With annotated or always, the chart grants the right to patch Deployments, StatefulSets and DaemonSets. See docs/security.md.
restartStaleServers: never
# How long to wait for a server to load its new certificate before restarting it, while calls still pass.
restartDelay: 10m

# How often the leader lists the targets that have no annotation, to audit their bundles and check their servers. 0s is never.
auditInterval: 5m

logging:
  verbosity: 0
  # text or json.
  format: text

# GOMEMLIMIT follows the memory limit. docs/performance.md has a sizing rule.
resources:
  requests:
    cpu: 10m
    memory: 32Mi
  limits:
    memory: 256Mi

metrics:
  port: 9402
  service:
    enabled: false
    annotations: {}
  # For the Prometheus Operator. Enabling the ServiceMonitor also creates the Service.
  serviceMonitor:
    enabled: false
    # Empty means the injector's namespace.
    namespace: ""
    labels: {}
    # More fields of the endpoint, such as interval, scheme or relabelings.
    endpoint: {}
  # Alerts, for the Prometheus Operator.
  prometheusRule:
    enabled: false
    labels: {}
    # The label matchers that pick this release's series. Empty means the labels that the ServiceMonitor gives.
    matchers: ""
    # The label matchers that pick the API servers' series, such as job="apiserver". Empty means any.
    apiServerMatchers: ""
    # Alert when a CA expires, or calls will start to fail, within this many days.
    expiryDays: 7
    # Labels for every alert, and for single alerts by name, such as {CainjectorNoLeader: {severity: warning}}.
    ruleLabels: {}
    alertLabels: {}
    # Where the docs are, for each alert's runbook_url. Empty means none.
    runbookBaseURL: https://github.com/cainjector/cainjector/blob/main/docs
  # A ConfigMap with the Grafana dashboard, for Grafana's sidecar.
  dashboard:
    enabled: false
    # Empty means the injector's namespace.
    namespace: ""
    labels:
      grafana_dashboard: "1"
    annotations: {}

probes:
  port: 9403

networkPolicy:
  enabled: false
  # The peers that may scrape the metrics. Empty means any.
  metricsFrom: []
  # The egress rules to the API server, and to DNS for clusters that give it a name.
  egress:
    - ports:
        - {protocol: TCP, port: 443}
        - {protocol: TCP, port: 6443}
        - {protocol: TCP, port: 53}
        - {protocol: UDP, port: 53}
  # The egress rules to the webhooks, while verifyInterval is on. The default allows any Pod on any port.
  # Add rules for webhooks on the host network or outside the cluster.
  verifyEgress:
    - to: [{namespaceSelector: {}}]

# Applies with more than one replica.
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

serviceAccount:
  create: true
  # Empty means the release's full name.
  name: ""
  annotations: {}

rbac:
  create: true
  # A ClusterRole that is aggregated to view, for whoever is on call: `cainjector status` with no Secret, proxy or port-forward.
  viewRole: false
  # A ClusterRole, bound to nobody, with all that `cainjector status` uses. It reaches every Pod, and reads Secrets as the injector does.
  statusRole: false

# These two security contexts pass Pod Security's restricted level. The image's own user is not root.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
# Empty means spreading over nodes and zones where there is more than one replica.
topologySpreadConstraints: []
priorityClassName: ""

# For a cluster in which the Pod network depends on a webhook. Pod Security's restricted level does not allow it.
hostNetwork: false
# Empty means ClusterFirst, or with hostNetwork ClusterFirstWithHostNet.
dnsPolicy: ""

# Labels for every object and for the Pods alone; annotations for the Deployment and for the Pods.
commonLabels: {}
podLabels: {}
deploymentAnnotations: {}
podAnnotations: {}

# More flags, such as --workers=8. `helm test` is given the flags that `cainjector status` takes too.
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
# More objects to install, each a map or a string. They are templates.
extraObjects: []

# Replace the chart's name, or the whole name, in the names of the objects.
nameOverride: ""
fullnameOverride: ""
# Install into another namespace than the release's.
namespaceOverride: ""
