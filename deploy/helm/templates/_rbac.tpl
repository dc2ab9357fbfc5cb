{{/* A role and its binding. Takes a dict of root, name, rules and, unless they are cluster-wide, namespace. */}}
{{- define "injector.grant" }}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := dict "name" .name "labels" (include "injector.labels" .root | fromYaml) }}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- .rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ .name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "injector.serviceAccountName" .root | quote }}
    namespace: {{ include "injector.namespace" .root | quote }}
{{- end }}

{{/* Takes a list: a resource with its group, the verbs and, optionally, the names of the objects. */}}
{{- define "injector.rule" }}
{{- $resource := splitn "." 2 (first .) }}
- apiGroups: [{{ $resource._1 | default "" | quote }}]
  resources: [{{ $resource._0 | quote }}]
  verbs: [{{ index . 1 }}]
  {{- if and (gt (len .) 2) (last .) }}
  resourceNames: {{ last . | toJson }}
  {{- end }}
{{- end }}

{{/* Takes a list: the root context, an item of secretAccess, and the pattern that it must match once it is rendered. */}}
{{- define "injector.secretAccessItem" }}
{{- $item := tpl (index . 1) (first .) }}
{{- if not (regexMatch (last . | replace "LABEL" "[a-z0-9]([-a-z0-9]*[a-z0-9])?") $item) }}
{{- fail (printf "secretAccess: %q renders as %q, which is not a valid name" (index . 1) $item) }}
{{- end }}
{{- $item }}
{{- end }}

{{/* The rules for targets and sources. Takes a list: the root context, the verbs for targets, and the verbs for sources. */}}
{{- define "injector.planRules" }}
{{- $targetVerbs := index . 1 }}
{{- $sourceVerbs := last . }}
{{- $values := (first .).Values }}
{{- $targets := list }}
{{- range $name, $group := dict
  "mutatingwebhookconfiguration" "admissionregistration.k8s.io"
  "validatingwebhookconfiguration" "admissionregistration.k8s.io"
  "apiservice" "apiregistration.k8s.io"
  "customresourcedefinition" "apiextensions.k8s.io" }}
{{- if get $values.controllers $name }}{{ $targets = append $targets (printf "%ss.%s" $name $group) }}{{ end }}
{{- end }}
{{- range $values.extraKinds }}{{ $targets = append $targets .resource }}{{ end }}
{{- range $targets }}
{{- include "injector.rule" (list . $targetVerbs) }}
{{- end }}

{{- with $values.sources }}
{{- range $resource, $read := dict
  "secrets" (and (or .secret .certificate) (eq $values.secretAccess.level "cluster"))
  "certificates.cert-manager.io" .certificate
  "configmaps" .configmap
  "clustertrustbundles.certificates.k8s.io" .clustertrustbundle }}
{{- if $read }}{{ include "injector.rule" (list $resource $sourceVerbs) }}{{ end }}
{{- end }}
{{- end }}
{{- end }}

{{/* The rules for finding a target's endpoints, and the Pods and workloads behind them. Takes the verbs for workloads. */}}
{{- define "injector.verifyRules" }}
{{- include "injector.rule" (list "services" "get, list") }}
{{- include "injector.rule" (list "serviceaccounts" "get") }}
{{- include "injector.rule" (list "endpointslices.discovery.k8s.io" "list") }}
{{- include "injector.rule" (list "pods" "get, list") }}
{{- include "injector.rule" (list "namespaces" "get") }}
{{- include "injector.rule" (list "replicasets.apps" "get") }}
{{- include "injector.rule" (list "leases.coordination.k8s.io" "get" (list "kube-controller-manager" "kube-scheduler")) }}
{{- range $resource := list "deployments.apps" "statefulsets.apps" "daemonsets.apps" }}
{{- include "injector.rule" (list $resource $) }}
{{- end }}
{{- end }}

{{- define "injector.clusterRules" }}
{{- include "injector.planRules" (list . "get, list, watch, patch" "get, list, watch") }}
{{- if or (include "injector.interval" .Values.verifyInterval) (include "injector.interval" .Values.auditInterval) }}
{{- include "injector.verifyRules" (include "injector.restarts" . | empty | ternary "get, list" "get, list, patch") }}
{{- include "injector.rule" (list "subjectaccessreviews.authorization.k8s.io" "create") }}
{{- end }}
{{- if include "injector.restarts" . }}
{{- /* Every target that calls a workload has a say in its restart, whether or not its kind is injected into. */}}
{{- range list "mutatingwebhookconfigurations.admissionregistration.k8s.io" "validatingwebhookconfigurations.admissionregistration.k8s.io" "apiservices.apiregistration.k8s.io" "customresourcedefinitions.apiextensions.k8s.io" }}
{{- if not (get $.Values.controllers (regexReplaceAll `s\..*` . "")) }}{{ include "injector.rule" (list . "get, list") }}{{ end }}
{{- end }}
{{- end }}
{{- if .Values.verifyThroughAPIServer }}
{{- include "injector.rule" (list "pods/proxy" "get") }}
{{- end }}
{{- /* A migration is over when the Lease of cert-manager's injector ends. */}}
{{- include "injector.rule" (list "leases.coordination.k8s.io" "list" (list "cert-manager-cainjector-leader-election")) }}
{{- include "injector.rule" (list "events" "create, patch") }}
{{- end }}

{{/* What status reads. Takes a list: the root context, and the values to lay over its own. It covers every kind, as an audit does. */}}
{{- define "injector.readRules" }}
{{- $values := deepCopy (first .).Values }}
{{- range $name, $_ := $values.controllers }}{{ $_ := set $values.controllers $name true }}{{ end }}
{{- range $key, $value := last . }}{{ $_ := set $values $key $value }}{{ end }}
{{- include "injector.planRules" (list (dict "Values" $values) "get, list" "get") }}
{{- include "injector.verifyRules" "get, list" }}
{{- range list "events" "namespaces" "nodes" "networkpolicies.networking.k8s.io" }}{{ include "injector.rule" (list . "list") }}{{ end }}
{{- range list "issuers.cert-manager.io" "clusterissuers.cert-manager.io" "persistentvolumeclaims" "priorityclasses.scheduling.k8s.io" "runtimeclasses.node.k8s.io" }}{{ include "injector.rule" (list . "get") }}{{ end }}
{{- include "injector.rule" (list "leases.coordination.k8s.io" "list") }}
{{- include "injector.rule" (list "configmaps" "get" (list "kube-root-ca.crt")) }}
{{- include "injector.rule" (list "certificates.cert-manager.io" "list") }}
- nonResourceURLs: [/metrics]
  verbs: [get]
{{- end }}

{{/* Nothing here shows a Secret or reaches a Pod. A declared kind might hold anything, so the declared kinds are left out. */}}
{{- define "injector.viewRules" }}
{{- include "injector.readRules" (list . (dict "secretAccess" (dict "level" "none") "extraKinds" list)) }}
{{- end }}

{{- define "injector.statusRules" }}
{{- include "injector.readRules" (list . dict) }}
{{- include "injector.rule" (list "subjectaccessreviews.authorization.k8s.io" "create") }}
{{- include "injector.rule" (list "pods/log" "get") }}
{{- include "injector.rule" (list "pods/portforward" "get, create") }}
{{- include "injector.rule" (list "pods/proxy" "get") }}
{{- range list "clusterrole" "role" }}
{{- include "injector.rule" (list (print . "bindings.rbac.authorization.k8s.io") "list") }}
{{- include "injector.rule" (list (print . "s.rbac.authorization.k8s.io") "get") }}
{{- end }}
{{- end }}
