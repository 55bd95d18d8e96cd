{{- define "legation.monitoringMetadata" -}}
{{- $metadata := include "legation.metadata" (list . "") | fromYaml }}
{{- $_ := merge $metadata.labels .Values.monitoring.labels }}
{{- toYaml $metadata }}
{{- end }}

{{- if .Values.monitoring.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "legation.monitoringMetadata" . | nindent 2 }}
spec:
  # So the job label is "legation", whatever the release is called.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "legation.selector" (list . "server") | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      path: /metrics
      interval: {{ .Values.monitoring.podMonitor.interval }}
      authorization:
        credentials:
          name: {{ quote .Values.existingSecret }}
          key: LEGATION_METRICS_TOKEN
{{- end }}
{{- if .Values.monitoring.rules.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "legation.monitoringMetadata" . | nindent 2 }}
spec:
  {{- .Files.Get "alerts.yaml" | required "alerts.yaml is missing from the chart" | trim | nindent 2 }}
{{- end }}
