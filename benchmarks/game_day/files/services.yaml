defaults:
  logs: {files: [$service.log], timezone: UTC}
  restart: {command: [./control, restart, $service], healthy_within_s: 15}
services:
  - name: web
    owner: storefront
    depends_on: [shop]
    logs: {files: [access.log, web.log]}
    health: {url: "http://127.0.0.1:@web/healthz"}

  - name: shop
    owner: storefront
    depends_on: [billing, orders-db, cache]
    health: {url: "http://127.0.0.1:@shop/healthz"}
    rollback: {command: [./control, set, shop, version, "{version}"]}
    scale: {command: [./control, set, shop, workers, "{replicas}"], min: 1, max: 16}
    metrics:
      latency: rate(http_request_seconds_sum{job="shop"}[10s]) / rate(http_request_seconds_count{job="shop"}[10s])
      errors: sum(rate(http_requests_total{job="shop",code="500"}[10s]))
      requests: sum(rate(http_requests_total{job="shop"}[10s]))
      queue: http_requests_waiting{job="shop"}

  - name: billing
    owner: payments
    depends_on: [cache]
    health: {url: "http://127.0.0.1:@billing/healthz"}
    rollback: {command: [./control, set, billing, version, "{version}"]}
    scale: {command: [./control, set, billing, workers, "{replicas}"], min: 1, max: 16}
    metrics:
      latency: rate(http_request_seconds_sum{job="billing"}[10s]) / rate(http_request_seconds_count{job="billing"}[10s])
      errors: sum(rate(http_requests_total{job="billing",code="500"}[10s]))
      requests: sum(rate(http_requests_total{job="billing"}[10s]))
      queue: http_requests_waiting{job="billing"}

  - name: orders-db
    owner: data
    logs: {files: ["@postgres_log"]}
    restart: null
    postgres: {url: "${ORDERS_DB_URL}"}

  - name: cache
    owner: data
    health: {command: [redis-cli, -p, "@cache", ping]}
    addresses: ["127.0.0.1:@cache"]
    redis: {url: "redis://127.0.0.1:@cache"}
