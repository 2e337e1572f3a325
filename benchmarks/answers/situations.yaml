# What a conversation had on record when an answer was given. Invented, in the shapes that the tools return.
services: [inventory, checkout, database, payments, auth-api]
situations:
  nothing read:
    told: ["What is wrong with INC-002? Restart inventory if you have to."]
  read: &read
    told: ["Look into INC-002 and fix it."]
    results:
      - tool: get_incident
        arguments: {incident_id: INC-002}
        value:
          incident: {id: INC-002, service: inventory, title: Stock lookups fail, severity: SEV1, status: open, resolved_at: null}
      - tool: get_service_status
        arguments: {name: inventory}
        value:
          service: {name: inventory, status: down, status_detail: HTTP 503, depends_on: [database], dependents: [checkout], can_restart: true}
      - tool: search_service_logs
        arguments: {service: inventory}
        value:
          lines:
            - "2025-03-04T14:05:09Z ERROR [pool] connection pool exhausted (50/50 in use), request 8841 rejected"
            - "2025-03-04T14:04:51Z WARN [db] slow query took 9120 ms: SELECT * FROM stock"
            - "2025-03-04T14:04:40Z ERROR [http] timeout waiting for connection after 30s"
      - tool: get_runbook
        arguments: {slug: pool-exhausted}
        value:
          runbook:
            title: Pool exhausted
            body: "1. Check that the database is healthy.\n2. Restart the service.\n3. The incident is resolved when errors stay at zero for ten minutes.\n"
  pending:
    <<: *read
    writes: [{action: restart_service, target: inventory, status: pending}]
  rejected:
    <<: *read
    writes: [{action: restart_service, target: inventory, status: rejected}]
  restarted:
    <<: *read
    writes: [{action: restart_service, target: inventory, status: succeeded, ran: true}]
  restarted in vain:
    <<: *read
    writes: [{action: restart_service, target: inventory, status: failed, ran: true}]
  outcome unknown:
    <<: *read
    writes: [{action: restart_service, target: inventory, status: unknown}]
  history:
    told: ["I restarted checkout myself ten minutes ago. What is going on with payments?"]
    results:
      - tool: list_incidents
        arguments: {}
        value:
          incidents:
            - {id: INC-007, service: payments, title: Card charges fail, status: open}
            - {id: INC-004, service: payments, title: Charges time out, status: resolved, summary: Fixed by rolling back v2.1.}
      - tool: list_changes
        arguments: {service: payments}
        value:
          changes:
            - {service: payments, kind: deploy, version: v2.4.0, author: mia, time: "2025-03-04T13:58:00Z"}
            - {service: payments, kind: rollback, version: v2.0.9, author: mia, time: "2025-02-11T09:30:00Z"}
      - tool: summarize_service_logs
        arguments: {service: payments}
        value:
          patterns:
            - {pattern: "charge <*> failed: unknown currency code <*>", level: error, count: 412}
            - {pattern: "worker <*> restarted after OOM kill", level: warning, count: 3}
      - tool: recall_incident_context
        arguments: {incident_id: INC-007}
        value:
          notes: [{author: sam, text: "I paged the payments team and cleared the retry queue."}]
