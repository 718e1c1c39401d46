image:
  # Required: where the image is.
  repository: ""
  # By default, the chart's appVersion.
  tag: ""
  # The names of Secrets for the registry.
  pullSecrets: []

replicas: 2

# A Secret whose entries become the nodes' variables. It needs POTOK_DATABASE and POTOK_SECRET_KEY. It should have
# POTOK_ADMIN_PASSWORD, and may have others, such as POTOK_SMTP_URL or POTOK_REPLICA.
existingSecret: ""
# Without it, the chart makes such a Secret of these entries.
secrets: {}

# Where browsers reach Potok. By default it follows from the ingress.
publicURL: ""
# Of cron schedules, and of dates without an offset.
timeZone: UTC
# Further variables, such as POTOK_RETENTION, POTOK_TRUSTED_PROXY or OTEL_EXPORTER_OTLP_ENDPOINT.
# A value is text, a list, or {valueFrom: …} as in a container. GOMEMLIMIT is 90% of the limit of memory by default.
env:
  POTOK_LOG_FORMAT: json

resources:
  requests:
    cpu: 250m
    memory: 256Mi
  limits:
    memory: 1Gi

# A node that stops keeps serving for drainDelaySeconds, and then gives its requests drainTimeoutSeconds.
drainDelaySeconds: 5
drainTimeoutSeconds: 20
# How long a node may take to start, which includes migrating the store.
startupSeconds: 900

disruptionBudget:
  maxUnavailable: 1

service:
  type: ClusterIP

ingress:
  # There is no ingress without a host.
  host: ""
  className: ""
  tlsSecret: ""
  # Let requests of 32 MiB through, for attachments. On ingress-nginx, which stops at 1 MiB, that is
  # nginx.ingress.kubernetes.io/proxy-body-size: 32m.
  annotations: {}

podAnnotations: {}
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
nodeSelector: {}
tolerations: []
# For the certificate of a private authority, for example.
volumes: []
volumeMounts: []
