global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files:
  - recording.yml
  - alerts.yml

# To be paged, add an `alerting:` section that names your Alertmanager.

scrape_configs:
  # Compose gives a service's name one address for each replica. The rules depend on no target label.
  - job_name: paddock
    dns_sd_configs:
      - names: [api, worker, indexer]
        type: A
        port: 9100
        refresh_interval: 10s
