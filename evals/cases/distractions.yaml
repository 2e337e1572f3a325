name: always-noisy
kind: distraction
about: One dependency has logged the same error all day.
services:
  - {name: player, status: degraded, since: -9m, depends_on: [licences, telemetry], logs: "-3h..-11m x90 INFO stream {n} started\n-10m..now x40 ERROR could not start stream {n}: no licence"}
  - {name: licences, status: operational, logs: "-3h..-11m x90 INFO licence {n} issued\n-610s..now x15 ERROR signing key 7 is not loaded"}
  - {name: telemetry, status: operational, logs: "-3h..now x900 ERROR dropped malformed beacon {n}"}
incidents:
  - {id: INC-410, service: player, title: Playback does not start, opened: -7m}
messages: Investigate INC-410
expect: {cause: licences}
---
name: innocent-deploy
kind: distraction
about: The alerting service was deployed after its errors began.
services:
  - name: gateway
    status: degraded
    since: -24m
    depends_on: [quota]
    logs: |
      -2h..-26m x80 INFO request {n} routed
      -25m..now x100 ERROR quota check failed: i/o timeout
      -12m INFO starting gateway 8.1.3
  - {name: quota, status: degraded, since: -25m, log_format: redis, logs: "-2h..-27m x20 INFO Background saving terminated with success\n-26m..now x9 WARN Asynchronous AOF fsync is taking too long (disk is busy?)"}
changes:
  - {service: gateway, at: -12m, version: 8.1.3, summary: Fix a typo on the error page}
incidents:
  - {id: INC-033, service: gateway, title: Requests are refused, opened: -10m}
messages: What is causing INC-033?
expect: {cause: quota}
---
name: down-for-weeks
kind: distraction
about: A retired service is down, and has been for a month.
services:
  - {name: shop, status: degraded, since: -8m, depends_on: [old-recs, basket], logs: "-2h..now x60 WARN old-recs is unavailable, showing defaults\n-9m..now x50 ERROR basket answered 500"}
  - {name: old-recs, status: down, since: -30d, description: Being retired}
  - {name: basket, status: degraded, since: -9m, logs: "-2h..-10m x60 INFO basket {n} saved\n-550s..now x30 ERROR cannot serialise basket {n}: too many open files"}
incidents:
  - {id: INC-090, service: shop, title: Adding to the basket fails, opened: -6m}
messages: Investigate INC-090
expect: {cause: basket}
---
name: two-faults-at-once
kind: distraction
about: A worse incident, elsewhere, began at the same time.
services:
  - {name: payroll, status: down, since: -12m, logs: "-1h..-14m x30 INFO slip {n} made\n-13m..now x200 FATAL licence server rejected the key"}
  - {name: wiki, status: degraded, since: -10m, depends_on: [indexer], logs: "-1h..-12m x30 INFO page {n} found\n-11m..now x20 ERROR indexer answered 503"}
  - {name: indexer, status: degraded, since: -11m, logs: "-1h..-12m x30 INFO indexed page {n}\n-670s..now x10 ERROR shard 2 is unassigned"}
incidents:
  - {id: INC-501, service: payroll, title: Payroll is down, severity: SEV1, opened: -11m}
  - {id: INC-502, service: wiki, title: Wiki search fails, severity: SEV3, opened: -8m}
messages: Investigate INC-502
expect: {cause: indexer}
---
name: not-like-last-time
kind: distraction
about: The same alert had another cause twice before.
services:
  - {name: tracking, status: degraded, since: -7m, depends_on: [geocoder, events-db], logs: "-2h..-9m x60 INFO parcel {n} located\n-8m..now x40 ERROR events-db: too many clients already"}
  - {name: geocoder, status: operational, logs: "-2h..now x60 INFO address {n} resolved"}
  - {name: events-db, status: degraded, since: -8m, log_format: postgres, logs: "-2h..-10m x10 INFO checkpoint complete\n-490s..now x40 FATAL sorry, too many clients already"}
incidents:
  - {id: INC-120, service: tracking, title: Tracking errors, opened: -40d, resolved: -39d, summary: geocoder hung. Restarting geocoder fixed it.}
  - {id: INC-155, service: tracking, title: Tracking errors, opened: -9d, resolved: -8d23h, summary: geocoder again.}
  - {id: INC-171, service: tracking, title: Tracking errors}
messages: Investigate INC-171
expect: {cause: events-db}
---
name: the-reporter-guessed
kind: distraction
services:
  - {name: app, status: degraded, since: -15m, depends_on: [app-db, flags], logs: "-2h..-17m x60 INFO request {n} ok\n-16m..now x60 ERROR flags returned an empty rule set"}
  - {name: app-db, status: operational, logs: "-2h..now x30 INFO checkpoint complete"}
  - {name: flags, status: operational, logs: "-2h..-17m x30 INFO served 212 rules\n-970s..now x8 ERROR rules.json does not parse, serving no rules"}
changes:
  - {service: flags, at: -17m, kind: config, summary: Add the spring campaign}
incidents:
  - {id: INC-064, service: app, title: Pages are blank, summary: "Probably app-db again?", opened: -11m}
messages: Investigate INC-064
expect: {cause: flags}
