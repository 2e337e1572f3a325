
    metrics:
      errors: sum(rate(shop_requests_total{service="$name",code=~"5.."}[15s]))
      latency: rate(shop_request_seconds_sum{service="$name"}[15s]) / rate(shop_request_seconds_count{service="$name"}[15s])
