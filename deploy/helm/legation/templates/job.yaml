{{- $files := print (include "legation.name" .) "-apply" }}
{{- $args := list "migrate" }}
{{- with include "legation.file" . }}
{{- $args = list "apply" "--config" . ($.Values.apply.prune | ternary "--prune" "") | compact }}
{{- end -}}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "legation.metadata" (list . "apply") | nindent 2 }}
  annotations:
    {{- include "legation.hook" . | nindent 4 }}
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  # One more try for a database that was away. A mistake in the file should fail soon.
  backoffLimit: 1
  activeDeadlineSeconds: {{ .Values.apply.deadlineSeconds | int }}
  # Its log says what changed.
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      labels:
        {{- merge (include "legation.selector" (list . "apply") | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.apply.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "legation.podSpec" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: apply
          args: {{ toJson $args }}
          {{- include "legation.container" . | nindent 10 }}
            {{- /* One more item of envFrom, with which the shared part ends. */}}
            {{- with .Values.apply.existingSecret }}
            - secretRef:
                name: {{ quote . }}
            {{- end }}
          volumeMounts:
            {{- include "legation.volumeMounts" (list . $files) | nindent 12 }}
      volumes:
        {{- include "legation.volumes" (list . $files) | nindent 8 }}
{{- if .Values.files }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "legation.metadata" (list . "apply") | nindent 2 }}
  annotations:
    {{- include "legation.hookBeforeJob" . | nindent 4 }}
data:
  {{- include "legation.fileData" . | trim | nindent 2 }}
{{- end }}
