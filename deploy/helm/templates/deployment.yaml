apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "injector.metadata" . | nindent 2 }}
  {{- with .Values.deploymentAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  replicas: {{ int .Values.replicaCount }}
  {{- if .Values.strategy }}
  strategy: {{- toYaml .Values.strategy | nindent 4 }}
  {{- else if .Values.hostNetwork }}
  {{- /* A new Pod cannot start beside the old Pod, which holds the node's ports. */}}
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  {{- end }}
  selector:
    matchLabels: {{- include "injector.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "injector.labelsWith" (list . .Values.podLabels) | nindent 8 }}
      {{- /* The kinds are read at start, so a change to them must replace the Pods. */}}
      annotations: {{- merge (dict "checksum/kinds" (toJson .Values.extraKinds | sha256sum)) (.Values.podAnnotations | default dict) | toYaml | nindent 8 }}
    spec:
      {{- include "injector.pod" . | nindent 6 }}
      {{- if .Values.topologySpreadConstraints }}
      topologySpreadConstraints: {{- toYaml .Values.topologySpreadConstraints | nindent 8 }}
      {{- else if gt (int .Values.replicaCount) 1 }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "injector.selectorLabels" $ | nindent 14 }}
        {{- end }}
      {{- end }}
      containers:
        - name: cainjector
          args:
            {{- include "injector.planArgs" . | nindent 12 }}
            {{- with include "injector.interval" .Values.auditInterval }}
            - --audit-interval={{ . }}
            {{- end }}
            {{- if .Values.verifyThroughAPIServer }}
            - --verify-through-apiserver
            {{- end }}
            - --leader-election-namespace={{ include "injector.namespace" . }}
            - --leader-election-id={{ include "injector.fullname" . }}
            - --metrics-listen-address=:{{ .Values.metrics.port }}
            - --health-probe-bind-address=:{{ .Values.probes.port }}
            - --logging-format={{ .Values.logging.format }}
            - --v={{ .Values.logging.verbosity }}
            {{- range .Values.extraArgs }}
            - {{ toJson . }}
            {{- end }}
          {{- include "injector.container" . | nindent 10 }}
          ports:
            - {name: metrics, containerPort: {{ .Values.metrics.port }}, protocol: TCP}
            - {name: probes, containerPort: {{ .Values.probes.port }}, protocol: TCP}
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            periodSeconds: 20
            timeoutSeconds: 10
