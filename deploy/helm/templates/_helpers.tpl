{{- define "potok.name" -}}
{{- if contains "potok" .Release.Name }}{{ .Release.Name }}{{ else }}{{ .Release.Name }}-potok{{ end -}}
{{- end }}

{{- define "potok.selector" -}}
app.kubernetes.io/name: potok
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "potok.metadata" -}}
name: {{ include "potok.name" . }}
labels:
  {{- include "potok.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "potok.secret" -}}
{{ .Values.existingSecret | default (include "potok.name" .) }}
{{- end }}

{{- define "potok.publicURL" -}}
{{- if .Values.publicURL }}{{ .Values.publicURL }}
{{- else if .Values.ingress.host }}http{{ if .Values.ingress.tlsSecret }}s{{ end }}://{{ .Values.ingress.host }}
{{- end }}
{{- end }}

{{/* Helm reads a number in a values file as a float, and would print a large one with an exponent. */}}
{{- define "potok.text" -}}
{{- if kindIs "float64" . }}{{ toJson . | quote }}{{ else }}{{ quote . }}{{ end -}}
{{- end }}
