groups:
  - name: applications
    rules:
      - alert: RequestsFail
        expr: sum by (job) (rate(http_requests_total{code="500"}[10s])) / sum by (job) (rate(http_requests_total[10s])) > 0.2
        for: 6s
        labels: {severity: critical}
        annotations: {summary: Over 20% of requests fail}
      - alert: RequestsAreSlow
        expr: rate(http_request_seconds_sum{job="shop"}[10s]) / rate(http_request_seconds_count[10s]) > 0.8
        for: 6s
        labels: {severity: critical}
        annotations: {summary: Requests take over 0.8 s}
      - alert: TargetDown
        expr: up == 0
        for: 6s
        labels: {severity: critical}
        annotations: {summary: Prometheus cannot reach it}
      - alert: ProbeOutOfRange
        expr: probe_noise > 0
        labels: {severity: critical}
        annotations: {summary: A probe is out of its range}
