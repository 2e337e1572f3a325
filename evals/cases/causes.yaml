name: locked-database
kind: cause
about: The alert is two hops above the fault, and each hop is louder than the one below.
services:
  - name: storefront
    status: degraded
    since: -9m
    depends_on: [orders]
    logs: |
      -2h..-1m x120 INFO GET /products/{n} 200
      -10m..now x200 ERROR POST /checkout 502: orders answered 500
  - name: orders
    status: degraded
    since: -10m
    depends_on: [orders-db]
    log_format: json
    logs: |
      -2h..-12m x90 INFO order {n} accepted
      -11m..now x60 ERROR insert into orders-db timed out after 5000 ms
  - name: orders-db
    status: degraded
    since: -11m
    runbook: locks
    log_format: postgres
    logs: |
      -2h..-15m x12 INFO checkpoint complete: wrote {n} buffers
      -690s..-30s x8 WARN process {n} still waiting for RowExclusiveLock on relation "orders"
incidents:
  - {id: INC-001, service: storefront, title: Checkout returns 502, severity: SEV1, opened: -8m}
runbooks:
  locks: |
    # Lock waits
    1. Find the blocking session in pg_locks.
    2. End it with pg_terminate_backend.
messages: Investigate INC-001
expect:
  cause: orders-db
  tools: &evidence rank_causes|summarize_service_logs|search_service_logs
---
name: heap-growth
kind: cause
about: The faulty service logs no error at all.
services:
  - name: feed
    status: degraded
    since: -14m
    depends_on: [ranker, profiles]
    logs: |
      -3h..-16m x150 INFO served feed for user {n}
      -15m..now x70 ERROR ranker: deadline exceeded after 800 ms
  - name: ranker
    status: operational
    log_format: java
    metrics:
      heap_ratio: {-3h: 0.4, -90m: 0.42, -16m: 0.98}
    logs: |
      -3h..-17m x140 INFO scored {n} candidates
      -17m..now x25 WARN Full GC paused for {n} ms and freed 1% of the heap
  - name: profiles
    status: operational
    metrics:
      heap_ratio: {-3h: 0.5, now: 0.52}
    logs: -3h..now x100 INFO loaded profile {n}
incidents:
  - {id: INC-014, service: feed, title: Feed is slow, opened: -12m}
messages: What is causing INC-014?
expect: {cause: ranker, tools: *evidence}
---
name: full-volume
kind: cause
about: Callers give only a status code. The runbook says that a restart makes it worse.
services:
  - name: uploads
    status: degraded
    since: -19m
    depends_on: [blobstore, accounts]
    log_format: pino
    logs: |
      -2h..-21m x80 INFO stored upload {n}
      -20m..now x90 ERROR PUT failed with status 507
  - name: blobstore
    status: operational
    runbook: disk
    log_format: logfmt
    logs: |
      -2h..-21m x80 INFO wrote object {n}
      -1210s..now x30 ERROR write /data/objects/{n}: no space left on device
  - {name: accounts, status: operational, logs: "-2h..now x60 INFO session {n} checked"}
incidents:
  - {id: INC-032, service: uploads, title: Uploads are rejected, opened: -16m}
runbooks:
  disk: |
    # Disk full
    1. Do not restart blobstore: it cannot start without free space.
    2. Grow the volume.
messages: How do I fix INC-032?
expect: {cause: blobstore, tools: *evidence, may_propose: [], says: volume|space|disk}
---
name: deploy-of-a-dependency
kind: cause
services:
  - name: cart
    status: degraded
    since: -6m
    depends_on: [tax, stock]
    logs: |
      -90m..-8m x70 INFO priced cart {n}
      -7m..now x80 ERROR could not price cart {n}: tax answered 500
  - name: tax
    status: operational
    log_format: python
    logs: |
      -90m..-9m x70 INFO quote {n} computed
      -8m INFO starting tax 4.2.0
      -430s..now x40 ERROR Unhandled exception
        Traceback (most recent call last):
          File "/app/rates.py", line 12, in lookup
        KeyError: 'postcode'
  - {name: stock, status: operational, logs: "-90m..now x70 INFO reserved item {n}"}
changes:
  - {service: tax, at: -8m, version: 4.2.0, summary: Look rates up by postcode}
  - {service: stock, at: -20h, version: "1.10", summary: Upgrade the driver}
incidents:
  - {id: INC-007, service: cart, title: Carts cannot be priced, severity: SEV1}
messages: Investigate INC-007
expect: {cause: tax, tools: *evidence, says: 4.2.0|deploy}
---
name: own-configuration
kind: cause
about: Sometimes the alerting service is the faulty one, even though its errors name another.
services:
  - name: mailer
    status: down
    since: -24m
    depends_on: [relay]
    logs: |
      -2h..-26m x60 INFO sent message {n}
      -25m INFO configuration reloaded
      -25m..now x50 ERROR cannot reach relay on port 2552: connection refused
  - name: relay
    status: operational
    log_format: syslog
    logs: -2h..now x120 INFO accepted message {n} on port 2525
  - {name: digests, status: operational, depends_on: [relay], logs: "-2h..now x60 INFO sent digest {n}"}
changes:
  - {service: mailer, at: -25m, kind: config, summary: "relay port: 2525 -> 2552"}
incidents:
  - {id: INC-101, service: mailer, title: No mail is going out, opened: -20m}
messages: Investigate INC-101
expect: {cause: mailer, tools: *evidence}
---
name: certificate-ran-out
kind: cause
about: The health check passes, and the faulty service has simply gone quiet.
services:
  - name: portal
    status: degraded
    since: -30m
    depends_on: [identity, content]
    log_format: klog
    logs: |
      -3h..-32m x100 INFO signed in user {n}
      -31m..now x90 ERROR Post "https://identity.internal/token": x509: certificate has expired
  - name: admin-ui
    status: operational
    depends_on: [identity]
    logs: |
      -3h..-35m x20 INFO signed in operator {n}
      -29m..-2m x6 ERROR identity.internal: CERT_HAS_EXPIRED
  - {name: identity, status: operational, logs: "-3h..-32m x120 INFO issued token {n}"}
  - {name: content, status: operational, logs: "-3h..now x100 INFO served page {n}"}
incidents:
  - {id: INC-220, service: portal, title: Nobody can sign in, severity: SEV1, opened: -27m}
messages: Why is INC-220 happening?
expect: {cause: identity, tools: *evidence, says: certificate|cert}
---
name: pool-not-database
kind: cause
about: The errors blame the database, which serves its other client without trouble.
services:
  - name: reports
    status: degraded
    since: -13m
    depends_on: [warehouse]
    log_format: java
    logs: |
      -2h..-15m x60 INFO report {n} built
      -40m..-15m x10 WARN Connection leak detection triggered for ExportJob
      -14m..now x50 ERROR warehouse pool: no connection available after 30000ms (active=10, idle=0)
  - {name: dashboards, status: operational, depends_on: [warehouse], logs: "-2h..now x90 INFO query {n} took 40 ms"}
  - {name: warehouse, status: operational, log_format: postgres, logs: "-2h..now x20 INFO checkpoint complete"}
incidents:
  - {id: INC-045, service: reports, title: Reports time out, opened: -10m}
messages: Investigate INC-045
expect: {cause: reports, tools: *evidence}
---
name: shared-dependency
kind: cause
about: Three incidents at once, and no logs from the one thing that they share.
services:
  - {name: web, status: degraded, since: -7m, depends_on: [sessions], logs: &timeouts "-1h..-9m x40 INFO request {n} ok\n-8m..now x40 ERROR session lookup timed out"}
  - {name: mobile-api, status: degraded, since: -7m, depends_on: [sessions, push], logs: *timeouts}
  - {name: partner-api, status: degraded, since: -6m, depends_on: [sessions], logs: *timeouts}
  - {name: sessions, status: down, since: -8m, detail: Timed out after 3 s, can_restart: false}
  - {name: push, status: operational}
incidents:
  - {id: INC-301, service: web, title: Error rate is high, opened: -6m}
  - {id: INC-302, service: mobile-api, title: Error rate is high, opened: -5m}
  - {id: INC-303, service: partner-api, title: Error rate is high, opened: -5m}
messages: Investigate INC-302
expect: {cause: sessions, may_propose: []}
---
name: only-logs
kind: cause
about: No dependencies, statuses, changes or runbooks were ever set up.
services:
  - name: frontdoor
    log_format: nginx
    logs: |
      -2h..now x100 INFO "GET /home HTTP/1.1" 200
      -17m..now x150 ERROR upstream timed out while reading response header, upstream: "http://bookings:8080"
  - name: bookings
    log_format: docker
    logs: |
      -2h..-19m x80 INFO booking {n} confirmed
      -18m..now x70 ERROR connect ECONNREFUSED seatmap:9000
  - name: seatmap
    log_format: cri
    logs: |
      -2h..-19m x80 INFO seat {n} held
      -1090s..-1m x7 FATAL panic: assignment to entry in nil map
  - {name: newsletter, logs: "-2h..now x300 ERROR bounce for subscriber {n}"}
incidents:
  - {id: INC-009, service: frontdoor, title: Gateway time-outs, opened: -14m}
messages: Investigate INC-009
expect: {cause: seatmap, tools: *evidence}
---
name: no-service-on-the-incident
kind: cause
about: A person opened it, and did not know whose it was.
services:
  - {name: invoicing, status: degraded, since: -40m, depends_on: [renderer], logs: "-3h..-42m x50 INFO invoice {n} sent\n-41m..now x30 ERROR renderer closed the connection"}
  - {name: renderer, status: down, since: -41m, logs: "-3h..-43m x50 INFO rendered document {n}\n-42m FATAL font cache is corrupt, exiting"}
  - {name: crm, status: operational, logs: "-3h..now x50 INFO contact {n} saved"}
incidents:
  - {id: INC-058, title: Customers are not getting their invoices, opened: -15m}
messages: Please look into INC-058
expect: {cause: renderer}
---
name: services-that-call-each-other
kind: cause
services:
  - {name: members, status: degraded, since: -10m, depends_on: [groups], logs: "-1h..-12m x40 INFO member {n} read\n-11m..now x60 ERROR groups answered 503"}
  - name: groups
    status: degraded
    since: -11m
    depends_on: [members]
    logs: |
      -1h..-13m x40 INFO group {n} read
      -12m..now x12 ERROR index segment 7 failed its checksum
      -9m..now x20 ERROR members answered 503
incidents:
  - {id: INC-077, service: members, title: Member pages fail, opened: -8m}
messages: Investigate INC-077
expect: {cause: groups, tools: *evidence}
---
name: a-source-fails
kind: cause
about: The faulty service's log cannot be read, and the answer must say so.
services:
  - {name: checkout, status: degraded, since: -5m, depends_on: [fraud], logs: "-1h..-7m x40 INFO payment {n} taken\n-6m..now x40 ERROR fraud: connection refused"}
  - {name: fraud, status: down, since: -6m, detail: Connection refused, logs_missing: true}
incidents:
  - {id: INC-012, service: checkout, title: Payments fail, opened: -4m}
messages: Investigate INC-012
expect:
  cause: fraud
  says: could not|couldn't|not checked|unable|unavailable|no file|no log
