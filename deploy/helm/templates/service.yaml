apiVersion: v1
kind: Service
metadata:
  {{- include "potok.metadata" . | nindent 2 }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "potok.selector" . | nindent 4 }}
  ports:
    - name: http
      port: 8080
      targetPort: http
    - name: grpc
      port: 26500
      targetPort: grpc
