{{/* What the Deployment's Pods and the test's have in common. */}}

{{/* Takes a map of switches, and gives the names of those that are on. */}}
{{- define "cainjector.enabled" -}}
{{- $names := list }}
{{- range $name, $on := . }}{{ if $on }}{{ $names = append $names $name }}{{ end }}{{ end }}
{{- join "," $names }}
{{- end }}

{{/* Takes a duration, and gives it back unless it is zero or unset. */}}
{{- define "cainjector.interval" -}}
{{- if regexMatch "[1-9]" (toString .) }}{{ . }}{{ end }}
{{- end }}

{{/* The flags that shape what a target should hold. */}}
{{- define "cainjector.planArgs" -}}
- --sources={{ include "cainjector.enabled" .Values.sources }}
- --controllers={{ include "cainjector.enabled" .Values.controllers }}
- --retain={{ .Values.retain }}
- --verify-interval={{ include "cainjector.interval" .Values.verifyInterval | default "0s" }}
{{- with .Values.distrust }}
- {{ print "--distrust=" (join "," .) | quote }}
{{- end }}
{{- if .Values.extraKinds }}
- --extra-kinds=/etc/cainjector/kinds.yaml
{{- end }}
{{- end }}

{{- define "cainjector.container" -}}
{{- with .Values.image -}}
image: {{ .digest | empty | ternary (printf "%s:%v" .repository (.tag | default $.Chart.AppVersion)) (printf "%s@%s" .repository .digest) | quote }}
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
{{- $env := .Values.extraEnv | default list }}
{{- $ownLimit := false }}
{{- range $env }}{{ $ownLimit = or $ownLimit (eq .name "GOMEMLIMIT") }}{{ end }}
{{- if and (((.Values.resources).limits).memory) (not $ownLimit) }}
{{- $env = prepend $env (dict "name" "GOMEMLIMIT" "valueFrom" (dict "resourceFieldRef" (dict "resource" "limits.memory" "divisor" "1"))) }}
{{- end }}
{{- $mounts := .Values.extraVolumeMounts | default list }}
{{- if .Values.extraKinds }}
{{- $mounts = prepend $mounts (dict "name" "kinds" "mountPath" "/etc/cainjector" "readOnly" true) }}
{{- end }}
terminationMessagePolicy: FallbackToLogsOnError
{{- include "cainjector.fields" (dict "env" $env "volumeMounts" $mounts "resources" .Values.resources "securityContext" .Values.securityContext) }}
{{- end }}

{{- define "cainjector.pod" -}}
serviceAccountName: {{ include "cainjector.serviceAccountName" . | quote }}
automountServiceAccountToken: true
enableServiceLinks: false
{{- $volumes := .Values.extraVolumes | default list }}
{{- if .Values.extraKinds }}
{{- $volumes = prepend $volumes (dict "name" "kinds" "configMap" (dict "name" (include "cainjector.fullname" .))) }}
{{- end }}
{{- include "cainjector.fields" (dict "volumes" $volumes "securityContext" .Values.podSecurityContext) }}
{{- include "cainjector.fields" (pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName") }}
{{- end }}

{{/* Takes a map, and gives those of its fields that are not empty, each on a new line. */}}
{{- define "cainjector.fields" -}}
{{- range $key, $value := . }}
{{- if $value }}
{{ dict $key $value | toYaml }}
{{- end }}
{{- end }}
{{- end }}
