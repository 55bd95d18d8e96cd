{{- define "legation.sharedEgress" -}}
{{- /* To any address, because a node's own DNS cache is not a pod. */ -}}
- ports:
    - { port: 53, protocol: UDP }
    - { port: 53, protocol: TCP }
{{ prepend .extraEgress .database | toYaml }}
{{- end }}

{{- with .Values.networkPolicy }}
{{- if .enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "legation.metadata" (list $ "") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "legation.selector" (list $ "server") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    {{- range $name, $listener := include "legation.listeners" $ | fromYaml | merge (dict "http" (dict "port" 8080)) }}
    - ports:
        - port: {{ $listener.port }}
      {{- with get $.Values.networkPolicy.from $name }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
  egress:
    {{- include "legation.sharedEgress" . | nindent 4 }}
    {{- if .publicEgress }}
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
        - ipBlock:
            cidr: 2000::/3
    {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "legation.metadata" (list $ "apply") | nindent 2 }}
  annotations:
    {{- include "legation.hookBeforeJob" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "legation.selector" (list $ "apply") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  egress:
    {{- include "legation.sharedEgress" . | nindent 4 }}
{{- end }}
{{- end }}
