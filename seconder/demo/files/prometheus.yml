global: {scrape_interval: 3s}
scrape_configs:
  - job_name: shop
    static_configs:
      - targets: ["127.0.0.1:$storefront", "127.0.0.1:$checkout", "127.0.0.1:$inventory", "127.0.0.1:$payments", "127.0.0.1:$database"]
