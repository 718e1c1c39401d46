# Every node reports the same figures for what is in the database, so the rules take their maximum.
groups:
  - name: potok
    rules:
      - alert: PotokNodeDown
        expr: up{job=~".*potok.*"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."
          description: The node is down, its database is, or the scraper's API key has been revoked.

      - alert: PotokDatabaseUnreadable
        # The gauge is NaN while the database does not answer, and only NaN differs from itself.
        expr: potok_timer_delay_seconds != potok_timer_delay_seconds
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot read its database."
          description: Check the database and the node's log.

      - alert: PotokRequestsFail
        # 504 is left out, since it ends a wait for a result that the caller has set.
        expr: |
          sum by (job, door) (rate(potok_http_requests_total{status=~"500|503"}[5m]))
            / sum by (job, door) (rate(potok_http_requests_total[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests to {{ $labels.door }} fail."
          description: 503 means overload, or a database that is away or full. The log has the cause of each 500.

      - alert: PotokTimersLate
        expr: max by (job) (potok_timer_delay_seconds) > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A timer has been due for {{ $value | humanizeDuration }}."
          description: The nodes or the database cannot keep up, or a timer waits for a Java application.

      - alert: PotokIncidentsOpen
        expr: max by (job) (potok_incidents_open) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Open incidents: {{ $value }}."
          description: Their instances stand still until somebody mends the cause and retries them.

      - alert: PotokJobsUnserved
        expr: max by (job, tenant, type) (potok_jobs_unserved) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "No worker asks for the jobs of type {{ $labels.type }}."
          description: Start the worker, or allow the host or set the mail server that a built-in step needs.

      - alert: PotokOutboxStuck
        expr: max by (job, workspace) (potok_outbox_oldest_seconds) > 600
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A ticket of {{ $labels.workspace }} has waited {{ $value | humanizeDuration }} for its engine."
          description: The engine is away, or has refused. The workspace's outbox shows each row's error.

      - alert: PotokOutboxParked
        expr: max by (job, workspace) (potok_outbox_rows{status="PARKED"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The engine of {{ $labels.workspace }} has refused outbox rows: {{ $value }}."
          description: They are not tried again until somebody retries them in the workspace's outbox.
