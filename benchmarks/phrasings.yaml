# The installation that `python -m benchmarks.phrasings` asks about, as an eval case. `phrasings.py` adds the rest.
name: phrasings
messages: none
expect: {says: none}
services:
  - name: shop
    status: degraded
    since: -17m
    owner: web
    on_call: Kim Park
    depends_on: [checkout, search]
    logs: |
      -2d..now x600 INFO GET /product/{n} 200
      -17m..now x40 ERROR POST /cart/pay 502: checkout answered HTTP 500
    metrics: {latency_p95: {-2h: 0.2, -18m: 0.21, -16m: 0.9}, requests: {-2h: 120, now: 118}}
  - name: checkout
    status: down
    since: -18m
    detail: 'HTTP 503: {"status": "down", "checks": {"pricing": false}}'
    owner: web
    on_call: Kim Park
    runbook: checkout-errors
    depends_on: [payments, orders-db, cache]
    logs: |
      -2d..-19m x600 INFO order {n} placed
      -26h..-25h x6 ERROR timeout calling payments for order {n}
      -3h..-1h x4 WARNING slow query on orders took {n} ms
      -20m INFO starting checkout 2.4.0
      -19m..now x90 ERROR KeyError: 'currency' while pricing order {n}
    metrics:
      latency_p95: {-2h: 0.3, -20m: 0.31, -18m: 1.4}
      error_rate: {-2h: 0.001, -20m: 0.001, -18m: 0.6}
      cpu: {-2h: 0.4, now: 0.42}
      memory: {-2h: 610, now: 640}
  - name: payments
    status: operational
    since: -25h
    owner: money
    on_call: Ravi Rao
    runbook: payments-pool
    depends_on: [orders-db]
    logs: |
      -2d..now x600 INFO charge {n} captured
      -26h..-25h x30 ERROR connection pool exhausted
    metrics: {latency_p95: {-2h: 0.12, now: 0.13}, error_rate: {-2h: 0.002, now: 0.002}}
  - name: search
    status: operational
    owner: discovery
    logs: |
      -2d..now x400 INFO query {n} served
      -3h..now x12 WARNING index is {n} s behind
  - {name: orders-db, status: operational, owner: data, can_restart: false, logs: "-2d..now x200 INFO checkpoint {n} complete"}
  - {name: cache, status: operational, owner: data}
incidents:
  - {id: INC-001, service: checkout, title: Checkout out of memory, severity: SEV2, opened: -6d, resolved: -143h}
  - {id: INC-002, service: payments, title: Card payments time out, severity: SEV1, opened: -26h, resolved: -25h}
  - {id: INC-003, service: search, title: Search results are stale, severity: SEV3, opened: -3h}
  - {id: INC-004, service: checkout, title: Orders fail with HTTP 500, severity: SEV1, opened: -15m}
changes:
  - {service: checkout, at: -4d, version: 2.3.1, author: noor, summary: Show delivery dates}
  - {service: checkout, at: -20m, version: 2.4.0, author: mia, summary: Price in the buyer's currency}
  - {service: shop, at: -30h, version: 8.1.0, author: noor, summary: New product page}
  - {service: payments, at: -9d, version: 5.0.2, author: ravi, summary: Upgrade the acquirer's client}
  - {service: payments, at: -1510m, kind: config, author: ravi, summary: Raise the pool from 10 to 40}
  - {service: search, at: -5h, kind: config, author: lee, summary: Index every 30 minutes}
runbooks:
  checkout-errors: |
    # Checkout errors
    1. If errors began with a deploy, roll it back.
    2. If it is out of memory, restart checkout.
  payments-pool: |
    # Payments pool exhausted
    1. If the log says `pool exhausted`, restart payments.
  disk-full: |
    # A disk is full
    1. Delete old archives, then grow the volume.
