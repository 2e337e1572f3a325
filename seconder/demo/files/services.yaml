# The demo's shop. Your own services file looks the same.
services:
  - name: storefront
    description: The web shop that customers order from
    owner: web
    depends_on: [checkout]
    runbook: orders-failing
    logs: {files: ["logs/storefront.log*"]}
    health: {url: "http://127.0.0.1:$storefront/healthz"}$storefront_metrics
    restart:
      http: {url: "http://127.0.0.1:$storefront/admin/restart"}
      healthy_within_s: 15

  - name: checkout
    description: Reserves an order's stock and takes its payment
    owner: web
    depends_on: [inventory, payments]
    runbook: orders-failing
    logs: {files: ["logs/checkout.log*"]}
    health: {url: "http://127.0.0.1:$checkout/healthz"}$checkout_metrics
    restart:
      command: [$supervisorctl, -c, supervisord.conf, restart, checkout]
      healthy_within_s: 15
    rollback:
      command: [sh, deploy.sh, "{version}"]
      healthy_within_s: 15
    approval: {cooldown_s: 0}  # 60 by default; here you may want to break it and cure it again at once

  - name: inventory
    description: Stock levels and reservations
    owner: fulfilment
    depends_on: [database]
    runbook: inventory-errors
    logs: {files: ["logs/inventory.log*"]}
    health: {url: "http://127.0.0.1:$inventory/healthz"}$inventory_metrics
    restart:
      command: [$supervisorctl, -c, supervisord.conf, restart, inventory]
      healthy_within_s: 15
    approval: {cooldown_s: 0}

  - name: payments
    description: Charges customers' cards
    owner: billing
    runbook: payments-failing
    logs: {files: ["logs/payments.log*"]}
    health: {url: "http://127.0.0.1:$payments/healthz"}$payments_metrics
    restart:
      command: [$supervisorctl, -c, supervisord.conf, restart, payments]
      healthy_within_s: 15

  - name: database
    description: Holds the stock table
    owner: fulfilment
    runbook: database-locked
    logs: {files: ["logs/database.log*"]}
    health: {url: "http://127.0.0.1:$database/healthz"}$database_metrics
    restart:
      command: [$supervisorctl, -c, supervisord.conf, restart, database]
      healthy_within_s: 15
