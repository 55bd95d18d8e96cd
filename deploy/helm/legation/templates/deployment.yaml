{{- $selector := include "legation.selector" (list . "server") }}
{{- $files := .Values.mountFilesOnReplicas | ternary (print (include "legation.name" .) "-files") "" }}
{{- $annotations := deepCopy .Values.podAnnotations }}
{{- if $files }}
{{- $_ := set $annotations "checksum/files" (toJson .Values.files | sha256sum) }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "legation.metadata" (list . "") | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  # A replica that stops always has another to hand its sessions to.
  strategy:
    type: RollingUpdate
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (fromYaml $selector) .Values.podLabels | toYaml | nindent 8 }}
      {{- with $annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "legation.podSpec" . | nindent 6 }}
      # The server gives up ten seconds after the drain, and should be the one to say so.
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 15 }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- $selector | nindent 14 }}
        {{- end }}
        {{- end }}
      containers:
        - name: legation
          args: [serve, --no-apply]
          {{- include "legation.container" . | nindent 10 }}
          ports:
            - { name: http, containerPort: 8080 }
            {{- range $name, $listener := include "legation.listeners" . | fromYaml }}
            - { name: {{ $name }}, containerPort: {{ $listener.port }} }
            {{- end }}
          startupProbe:
            httpGet: { path: /health/live, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 90
          readinessProbe:
            httpGet: { path: /health/ready, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 2
          # It does not ask the database, so an outage restarts nothing.
          livenessProbe:
            httpGet: { path: /health/live, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            {{- include "legation.volumeMounts" (list . $files) | nindent 12 }}
      volumes:
        {{- include "legation.volumes" (list . $files) | nindent 8 }}
{{- if and $files .Values.files }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "legation.metadata" (list . "files") | nindent 2 }}
data:
  {{- include "legation.fileData" . | trim | nindent 2 }}
{{- end }}
