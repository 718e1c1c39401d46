{{- if and .Values.existingSecret .Values.secrets }}
{{- fail "give existingSecret or secrets, not both" }}
{{- else if not .Values.existingSecret }}
{{- /* A key that the chart made up would change with each rendering, and the stored secrets would be lost. */}}
{{- range list "POTOK_DATABASE" "POTOK_SECRET_KEY" "POTOK_ADMIN_PASSWORD" }}
{{- if not (get $.Values.secrets .) }}
{{- fail (printf "set secrets.%s, or name a Secret in existingSecret" .) }}
{{- end }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "potok.metadata" . | nindent 2 }}
stringData:
  {{- range $name, $value := .Values.secrets }}
  {{ $name }}: {{ include "potok.verbatim" (list (print "secrets." $name) $value) | quote }}
  {{- end }}
{{- end }}
