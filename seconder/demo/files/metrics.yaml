
    metrics:
      errors: sum(rate(shop_requests_total{service="$name",code=~"5.."}[10s]))
      latency: sum(rate(shop_request_seconds_sum{service="$name"}[10s])) / sum(rate(shop_request_seconds_count{service="$name"}[10s]))
