apiVersion: 1
providers:
  - name: Paddock
    type: file
    options:
      path: /etc/grafana/dashboards
