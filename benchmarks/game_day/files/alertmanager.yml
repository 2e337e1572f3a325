route: {receiver: seconder, group_by: [alertname, job], group_wait: 1s, group_interval: 2s, repeat_interval: 10m}
receivers:
  - name: seconder
    webhook_configs:
      - url: "@seconder/api/v1/alerts/alertmanager/"
        send_resolved: true
        http_config: {authorization: {credentials_file: "@folder/token"}}
