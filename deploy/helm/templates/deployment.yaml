apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "potok.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  progressDeadlineSeconds: {{ add .Values.startupSeconds 300 }}
  selector:
    matchLabels:
      {{- include "potok.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "potok.selector" . | nindent 8 }}
      annotations:
        checksum/secrets: {{ toJson .Values.secrets | sha256sum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      automountServiceAccountToken: false
      # A Service named potok would set variables that begin with POTOK_.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.drainDelaySeconds .Values.drainTimeoutSeconds 10 }}
      securityContext: {{ toJson .Values.podSecurityContext }}
      imagePullSecrets:
        {{- range .Values.image.pullSecrets }}
        - name: {{ if kindIs "string" . }}{{ quote . }}{{ else }}{{ quote .name }}{{ end }}
        {{- end }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "potok.selector" . | nindent 14 }}
      containers:
        - name: potok
          image: {{ include "potok.image" . | quote }}
          ports:
            - name: http
              containerPort: 8080
            - name: grpc
              containerPort: 26500
          envFrom:
            - secretRef:
                name: {{ include "potok.secret" . }}
          env:
            {{- /* Without these a pod must not start: it would keep its data to itself, or unencrypted. */}}
            {{- range list "POTOK_DATABASE" "POTOK_SECRET_KEY" }}
            - name: {{ . }}
              valueFrom:
                secretKeyRef:
                  name: {{ include "potok.secret" $ }}
                  key: {{ . }}
            {{- end }}
            {{- $env := dict "POTOK_TIME_ZONE" .Values.timeZone }}
            {{- $_ := set $env "POTOK_DRAIN_DELAY" (printf "%vs" .Values.drainDelaySeconds) }}
            {{- $_ := set $env "POTOK_DRAIN_TIMEOUT" (printf "%vs" .Values.drainTimeoutSeconds) }}
            {{- with include "potok.publicURL" . }}{{ $_ := set $env "POTOK_PUBLIC_URL" . }}{{ end }}
            {{- with include "potok.goMemoryLimit" . }}{{ $_ := set $env "GOMEMLIMIT" . }}{{ end }}
            {{- range $name, $value := mergeOverwrite $env (.Values.env | default dict) }}
            - name: {{ $name }}
              {{- if kindIs "map" $value }}
              valueFrom: {{ toJson $value.valueFrom }}
              {{- else }}
              value: {{ include "potok.text" $value }}
              {{- end }}
            {{- end }}
          {{- $scheme := ternary "HTTP" "HTTPS" (empty (get $env "POTOK_TLS_CERT")) }}
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: {{ div .Values.startupSeconds 2 }}
          # It does not depend on the database, as a restart would not bring that back.
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 2
            timeoutSeconds: 3
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: tmp
              mountPath: /tmp
            {{- with .Values.volumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - name: tmp
          emptyDir: {}
        {{- with .Values.volumes }}{{ toYaml . | nindent 8 }}{{ end }}
