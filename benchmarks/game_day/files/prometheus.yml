global: {scrape_interval: 2s, scrape_timeout: 2s, evaluation_interval: 2s}
rule_files: ["@folder/rules.yml"]
alerting:
  alertmanagers: [{static_configs: [{targets: ["127.0.0.1:@alertmanager"]}]}]
scrape_configs:
  - {job_name: shop, static_configs: [{targets: ["127.0.0.1:@shop"]}]}
  - {job_name: billing, static_configs: [{targets: ["127.0.0.1:@billing"]}]}
