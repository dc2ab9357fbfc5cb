{{/* What the Deployment's Pods and the test's Pod have in common. */}}

{{/* Takes a map of switches, and gives the names of the switches that are on. */}}
{{- define "injector.enabled" -}}
{{- $names := list }}
{{- range $name, $on := . }}{{ if $on }}{{ $names = append $names $name }}{{ end }}{{ end }}
{{- join "," $names }}
{{- end }}

{{/* Takes a duration, and gives it back unless it is zero or unset. */}}
{{- define "injector.interval" -}}
{{- if regexMatch "[1-9]" (toString .) }}{{ . }}{{ end }}
{{- end }}

{{/* Gives the restart mode, unless the mode is never. A release that is upgraded with --reuse-values may have no mode. */}}
{{- define "injector.restarts" -}}
{{- if ne (.Values.restartStaleServers | default "never") "never" }}{{ .Values.restartStaleServers }}{{ end }}
{{- end }}

{{/* The flags that shape what a target should hold. */}}
{{- define "injector.planArgs" -}}
- --sources={{ include "injector.enabled" .Values.sources }}
- --controllers={{ include "injector.enabled" .Values.controllers }}
- --retain={{ .Values.retain }}
- --verify-interval={{ include "injector.interval" .Values.verifyInterval | default "0s" }}
{{- with .Values.distrust }}
- {{ print "--distrust=" (join "," .) | quote }}
{{- end }}
{{- with .Values.exclude }}
- {{ print "--exclude=" (join "," .) | quote }}
{{- end }}
{{- with include "injector.restarts" . }}
- --restart-stale-servers={{ . }}
- --restart-delay={{ $.Values.restartDelay | default "10m" }}
{{- end }}
{{- if .Values.extraKinds }}
- --extra-kinds=/etc/cainjector/kinds.yaml
{{- end }}
{{- end }}

{{- define "injector.image" -}}
{{- /* The default is a name that no node can pull. A bare name would be pulled from Docker Hub. */}}
{{- $repository := .Values.image.repository | default "set-image-repository.invalid/cainjector" }}
{{- with (.Values.global).imageRegistry }}
{{- /* global.imageRegistry replaces the repository's own registry, which is a first part that looks like a host. */}}
{{- $repository = printf "%s/%s" (trimSuffix "/" .) (regexReplaceAll "^([^/]*[.:][^/]*|localhost)/" $repository "") }}
{{- end }}
{{- $tag := .Values.image.tag }}
{{- /* Helm reads every number as a float, and would print a large number with an exponent. */}}
{{- $tag = kindIs "float64" $tag | ternary (toString (int64 $tag)) (toString (default "" $tag)) | default .Chart.AppVersion }}
{{- with .Values.image.digest }}{{ $repository }}@{{ . }}{{ else }}{{ $repository }}:{{ $tag }}{{ end }}
{{- end }}

{{- define "injector.container" -}}
image: {{ include "injector.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- $env := .Values.extraEnv | default list }}
{{- $ownLimit := false }}
{{- range $env }}{{ $ownLimit = or $ownLimit (eq .name "GOMEMLIMIT") }}{{ end }}
{{- if and (((.Values.resources).limits).memory) (not $ownLimit) }}
{{- $env = prepend $env (dict "name" "GOMEMLIMIT" "valueFrom" (dict "resourceFieldRef" (dict "resource" "limits.memory" "divisor" "1"))) }}
{{- end }}
{{- /* With POD_UID, a restarted container takes over its Pod's Lease at once. */}}
{{- $env = append $env (dict "name" "POD_UID" "valueFrom" (dict "fieldRef" (dict "fieldPath" "metadata.uid"))) }}
{{- $mounts := .Values.extraVolumeMounts | default list }}
{{- if .Values.extraKinds }}
{{- $mounts = prepend $mounts (dict "name" "kinds" "mountPath" "/etc/cainjector" "readOnly" true) }}
{{- end }}
terminationMessagePolicy: FallbackToLogsOnError
{{- include "injector.fields" (dict "env" $env "volumeMounts" $mounts "resources" .Values.resources "securityContext" .Values.securityContext) }}
{{- end }}

{{- define "injector.pod" -}}
serviceAccountName: {{ include "injector.serviceAccountName" . | quote }}
automountServiceAccountToken: true
enableServiceLinks: false
{{- $volumes := .Values.extraVolumes | default list }}
{{- if .Values.extraKinds }}
{{- $volumes = prepend $volumes (dict "name" "kinds" "configMap" (dict "name" (include "injector.fullname" .))) }}
{{- end }}
{{- include "injector.fields" (dict "volumes" $volumes "securityContext" .Values.podSecurityContext) }}
{{- $pullSecrets := list }}
{{- range concat ((.Values.global).imagePullSecrets | default list) (.Values.imagePullSecrets | default list) }}
{{- $pullSecrets = append $pullSecrets (kindIs "string" . | ternary (dict "name" .) .) }}
{{- end }}
{{- $dnsPolicy := .Values.dnsPolicy | default (.Values.hostNetwork | default false | ternary "ClusterFirstWithHostNet" "") }}
{{- include "injector.fields" (dict "imagePullSecrets" (uniq $pullSecrets) "dnsPolicy" $dnsPolicy) }}
{{- include "injector.fields" (pick .Values "hostNetwork" "nodeSelector" "tolerations" "affinity" "priorityClassName") }}
{{- end }}

{{/* Takes a map, and gives its fields that are not empty, each on a new line. */}}
{{- define "injector.fields" -}}
{{- range $key, $value := . }}
{{- if $value }}
{{ dict $key $value | toYaml }}
{{- end }}
{{- end }}
{{- end }}
