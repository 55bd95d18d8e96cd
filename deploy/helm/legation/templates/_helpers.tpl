{{/* Short enough that the longest suffix fits in 63 characters. */}}
{{- define "legation.name" -}}
{{- contains "legation" .Release.Name | ternary .Release.Name (printf "%s-legation" .Release.Name) | trunc 52 | trimSuffix "-" -}}
{{- end }}

{{- define "legation.labels" -}}
app.kubernetes.io/name: legation
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes the root and a component. The component keeps the job's pod out of the Service and the disruption budget. */}}
{{- define "legation.selector" -}}
app.kubernetes.io/name: legation
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes the root and a suffix for the name. */}}
{{- define "legation.metadata" -}}
name: {{ list (include "legation.name" (first .)) (last .) | compact | join "-" }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "legation.labels" (first .) | nindent 2 }}
{{- end }}

{{- define "legation.hook" -}}
helm.sh/hook: pre-install,pre-upgrade,pre-rollback
{{- end }}

{{/* Helm makes ordinary resources after the job has run, so what the job needs is an earlier hook. */}}
{{- define "legation.hookBeforeJob" -}}
{{ include "legation.hook" . }}
helm.sh/hook-weight: "-1"
helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}

{{/* The optional listeners that are on, by name: their values, with the container's port and the URL's host and port. */}}
{{- define "legation.listeners" -}}
{{- $on := dict }}
{{- range $name, $port := dict "grpc" 50051 "federation" 8443 "workers" 8444 }}
{{- $listener := get $.Values $name }}
{{- if $listener.url }}
{{- $address := regexReplaceAll "^https?://" $listener.url "" | trimSuffix "/" }}
{{- $publicPort := regexFind ":[0-9]+$" $address | trimPrefix ":" | default 443 | int }}
{{- $_ := set $on $name (merge (dict "port" $port "host" (regexReplaceAll ":[0-9]+$" $address "") "publicPort" $publicPort) $listener) }}
{{- end }}
{{- end }}
{{- toYaml $on }}
{{- end }}

{{- define "legation.publicHost" -}}
{{- regexReplaceAll ":[0-9]+$" (urlParse .Values.publicUrl).host "" | lower }}
{{- end }}

{{- define "legation.grpcTlsSecret" -}}
{{- if and .Values.grpc.url (ne .Values.grpc.expose "ingress") }}{{ .Values.grpc.tlsSecret }}{{ end }}
{{- end }}

{{- define "legation.file" -}}
{{- .Values.apply.file | default (hasKey .Values.files "legation.yaml" | ternary "/etc/legation/legation.yaml" "") }}
{{- end }}

{{/* A ConfigMap's key cannot hold a path. */}}
{{- define "legation.fileKey" -}}
{{- printf "%s-%s" (sha256sum . | trunc 8) (regexReplaceAll "[^A-Za-z0-9._-]" (base .) "_") }}
{{- end }}

{{- define "legation.fileData" -}}
{{- range $path, $text := .Values.files }}
{{ include "legation.fileKey" $path }}: {{ toJson $text }}
{{- end }}
{{- end }}

{{/* Helm would print a large number with an exponent. */}}
{{- define "legation.text" -}}
{{- kindIs "string" . | ternary . (toJson .) }}
{{- end }}
