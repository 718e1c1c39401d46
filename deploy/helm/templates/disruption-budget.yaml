apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "potok.metadata" . | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.disruptionBudget.maxUnavailable }}
  selector:
    matchLabels:
      {{- include "potok.selector" . | nindent 6 }}
