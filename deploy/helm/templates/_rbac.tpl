{{/* A role and its binding. Takes a dict of root, name, rules and, unless they are cluster-wide, namespace. */}}
{{- define "cainjector.grant" }}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := dict "name" .name "labels" (include "cainjector.labels" .root | fromYaml) }}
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
    name: {{ include "cainjector.serviceAccountName" .root | quote }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}

{{/* Takes a list: a resource with its group, the verbs and, optionally, the names of the objects. */}}
{{- define "cainjector.rule" }}
{{- $resource := splitn "." 2 (first .) }}
- apiGroups: [{{ $resource._1 | default "" | quote }}]
  resources: [{{ $resource._0 | quote }}]
  verbs: [{{ index . 1 }}]
  {{- if and (gt (len .) 2) (last .) }}
  resourceNames: {{ last . | toJson }}
  {{- end }}
{{- end }}

{{- define "cainjector.clusterRules" }}
{{- $targets := list }}
{{- range $name, $group := dict
  "mutatingwebhookconfiguration" "admissionregistration.k8s.io"
  "validatingwebhookconfiguration" "admissionregistration.k8s.io"
  "apiservice" "apiregistration.k8s.io"
  "customresourcedefinition" "apiextensions.k8s.io" }}
{{- if get $.Values.controllers $name }}{{ $targets = append $targets (printf "%ss.%s" $name $group) }}{{ end }}
{{- end }}
{{- range .Values.extraKinds }}{{ $targets = append $targets .resource }}{{ end }}
{{- range $targets }}
{{- include "cainjector.rule" (list . "get, list, watch, patch") }}
{{- end }}

{{- with .Values.sources }}
{{- range $resource, $read := dict
  "secrets" (and (or .secret .certificate) (eq $.Values.secretAccess.level "cluster"))
  "certificates.cert-manager.io" .certificate
  "configmaps" .configmap
  "clustertrustbundles.certificates.k8s.io" .clustertrustbundle }}
{{- if $read }}{{ include "cainjector.rule" (list $resource "get, list, watch") }}{{ end }}
{{- end }}
{{- end }}
{{- if include "cainjector.interval" .Values.verifyInterval }}
{{- include "cainjector.rule" (list "services" "get") }}
{{- include "cainjector.rule" (list "endpointslices.discovery.k8s.io" "list") }}
{{- end }}
{{- include "cainjector.rule" (list "events" "create, patch") }}
{{- end }}
