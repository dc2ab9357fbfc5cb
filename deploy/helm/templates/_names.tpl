{{- define "cainjector.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "cainjector.fullname" -}}
{{- $name := include "cainjector.name" . }}
{{- $full := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) }}
{{- .Values.fullnameOverride | default $full | replace "." "-" | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* The name of objects outside the release's namespace, where two releases could share a name. */}}
{{- define "cainjector.globalName" -}}
{{ .Release.Namespace }}:{{ include "cainjector.fullname" . }}
{{- end }}

{{- define "cainjector.serviceAccountName" -}}
{{ .Values.serviceAccount.name | default (include "cainjector.fullname" .) }}
{{- end }}

{{/* The component keeps these from selecting cert-manager's own injector, or the test's Pod. */}}
{{- define "cainjector.selectorLabels" -}}
app.kubernetes.io/name: {{ include "cainjector.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: injector
{{- end }}

{{/* Takes a list: the root context, and labels to add. None can replace a label of the selector. */}}
{{- define "cainjector.labelsWith" -}}
{{- $ := first . }}
{{- $standard := dict
  "app.kubernetes.io/version" $.Chart.AppVersion
  "app.kubernetes.io/managed-by" $.Release.Service
  "helm.sh/chart" (printf "%s-%s" $.Chart.Name $.Chart.Version | replace "+" "_") }}
{{- merge (include "cainjector.selectorLabels" $ | fromYaml) (last . | default dict) ($.Values.commonLabels | default dict) $standard | toYaml }}
{{- end }}

{{- define "cainjector.labels" -}}
{{ include "cainjector.labelsWith" (list . dict) }}
{{- end }}

{{/* The name, namespace and labels of an object in the release's namespace. */}}
{{- define "cainjector.metadata" -}}
name: {{ include "cainjector.fullname" . | quote }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "cainjector.labels" . | nindent 2 }}
{{- end }}
