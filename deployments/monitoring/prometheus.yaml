# Put your own addresses here, and a token of the service in the file `token`. See docs/monitoring.md.
global:
  scrape_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: chartlake-service
    authorization: {credentials_file: token}
    static_configs:
      - targets: ["127.0.0.1:8080"]

  # Runs push to it, and their labels must stay as they are.
  - job_name: pushgateway
    honor_labels: true
    static_configs:
      - targets: ["127.0.0.1:9091"]
