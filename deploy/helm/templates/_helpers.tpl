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
{{- if kindIs "float64" . }}{{ toJson . | quote }}
{{- else if kindIs "slice" . }}{{ join "," . | quote }}
{{- else }}{{ quote . }}
{{- end }}
{{- end }}

{{/* Takes a name and a value. Without quotes, YAML has already made 1.1 of 1.10, and true of yes. */}}
{{- define "potok.verbatim" -}}
{{- if or (kindIs "float64" (last .)) (kindIs "bool" (last .)) }}
{{- fail (printf "put the value of %s in quotes, or YAML changes it" (first .)) }}
{{- end }}
{{- last . }}
{{- end }}

{{- define "potok.image" -}}
{{- $repository := required "set image.repository to where the image is" .Values.image.repository }}
{{- if regexMatch "[:@]" (base $repository) }}
{{- fail "image.repository takes no tag or digest; put that into image.tag, as v1 or v1@sha256:…" }}
{{- end }}
{{- $repository }}:{{ include "potok.verbatim" (list "image.tag" (.Values.image.tag | default .Chart.AppVersion)) }}
{{- end }}

{{/* Nine tenths of the limit of memory, or nothing without one. */}}
{{- define "potok.goMemoryLimit" -}}
{{- with dig "limits" "memory" "" (.Values.resources | default dict) }}
{{- $units := dict "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 }}
{{- $unit := regexFind "[A-Za-z]*$" (toString .) }}
{{- $bytes := mulf (trimSuffix $unit (toString .)) (get $units $unit | default 1) }}
{{- divf (mulf $bytes 0.9) 1048576 | int64 }}MiB
{{- end }}
{{- end }}
