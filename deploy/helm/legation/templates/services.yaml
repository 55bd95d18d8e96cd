{{- $listeners := include "legation.listeners" . | fromYaml -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "legation.metadata" (list . "") | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "legation.selector" (list . "server") | nindent 4 }}
  ports:
    - { name: http, port: {{ .Values.service.port }}, targetPort: http, appProtocol: http }
{{- /* A Service for each, so that exposing one listener exposes no other. */}}
{{- range $name, $listener := $listeners }}
{{- $isBalanced := eq $listener.expose "loadBalancer" }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "legation.metadata" (list $ $name) | nindent 2 }}
  {{- if and $isBalanced $listener.annotations }}
  annotations:
    {{- toYaml $listener.annotations | nindent 4 }}
  {{- end }}
spec:
  type: {{ $isBalanced | ternary "LoadBalancer" "ClusterIP" }}
  selector:
    {{- include "legation.selector" (list $ "server") | nindent 4 }}
  ports:
    - name: {{ $name }}
      port: {{ $listener.publicPort }}
      targetPort: {{ $name }}
      {{- if and (eq $name "grpc") (not (include "legation.grpcTlsSecret" $)) }}
      appProtocol: kubernetes.io/h2c
      {{- end }}
{{- end }}
