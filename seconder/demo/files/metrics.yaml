
    metrics:
      errors: sum(rate(shop_requests_total{service="$name",code=~"5.."}[10s]))
      latency: rate(shop_request_seconds_sum{service="$name"}[10s]) / rate(shop_request_seconds_count{service="$name"}[10s])
