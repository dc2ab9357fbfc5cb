{{/* All the charts of a parent share one set of template names, and cert-manager's chart uses the prefix "cainjector.". */}}

{{/* The chart's name is the alias under which a parent includes it, which need not be a valid name. */}}
{{- define "injector.name" -}}
{{ .Values.nameOverride | default .Chart.Name | lower | replace "_" "-" | trunc 63 | trimAll "-" }}
{{- end }}

{{- define "injector.namespace" -}}
{{ .Values.namespaceOverride | default .Release.Namespace }}
{{- end }}

{{- define "injector.fullname" -}}
{{- $name := include "injector.name" . }}
{{- $full := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) }}
{{- .Values.fullnameOverride | default $full | replace "." "-" | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* The name of objects outside the release's namespace, where two releases could share a name. */}}
{{- define "injector.globalName" -}}
{{ include "injector.namespace" . }}:{{ include "injector.fullname" . }}
{{- end }}

{{- define "injector.serviceAccountName" -}}
{{ .Values.serviceAccount.name | default (include "injector.fullname" .) }}
{{- end }}

{{/* The component keeps these labels from selecting cert-manager's own injector, or the test's Pod. */}}
{{- define "injector.selectorLabels" -}}
app.kubernetes.io/name: {{ include "injector.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: injector
{{- end }}

{{/* Takes a list: the root context, and labels to add. No added label can replace a label of the selector. */}}
{{- define "injector.labelsWith" -}}
{{- $ := first . }}
{{- $standard := dict
  "app.kubernetes.io/version" ($.Chart.AppVersion | replace "+" "_")
  "app.kubernetes.io/managed-by" $.Release.Service
  "helm.sh/chart" (printf "%s-%s" $.Chart.Name $.Chart.Version | replace "+" "_" | trunc 63 | trimAll "-_.") }}
{{- merge (include "injector.selectorLabels" $ | fromYaml) (last . | default dict) ($.Values.commonLabels | default dict) $standard | toYaml }}
{{- end }}

{{- define "injector.labels" -}}
{{ include "injector.labelsWith" (list . dict) }}
{{- end }}

{{/* The name, namespace and labels of an object in the release's namespace. */}}
{{- define "injector.metadata" -}}
name: {{ include "injector.fullname" . | quote }}
namespace: {{ include "injector.namespace" . | quote }}
labels: {{- include "injector.labels" . | nindent 2 }}
{{- end }}
