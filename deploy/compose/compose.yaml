# Paddock on one machine. Run ./setup.sh once, fill in .env, then: docker compose up -d --build
name: paddock

# Every line of .env reaches the three services. What is listed here wins over it.
x-settings: &settings
  A4_DATABASE_URL: postgres://paddock:${POSTGRES_PASSWORD:?run ./setup.sh}@postgres:5432/paddock?sslmode=disable
  A4_REDIS_URL: redis://:${REDIS_PASSWORD:?run ./setup.sh}@redis:6379/0
  # These may also come from the shell.
  A4_RPC_URL: ${A4_RPC_URL:-}
  A4_WS_URL: ${A4_WS_URL:-}
  A4_RPC_RATE: ${A4_RPC_RATE:-}
  A4_COMMITMENT: ${A4_COMMITMENT:-}
  A4_LOG_LEVEL: ${A4_LOG_LEVEL:-}
  # Secrets in .env that are not for every service.
  GRAFANA_PASSWORD: ""
  VAULT_TOKEN: ""

x-daemon: &daemon
  restart: unless-stopped
  logging:
    driver: local

x-paddock: &paddock
  <<: *daemon
  build:
    context: ../..
    dockerfile: deploy/Dockerfile
    args:
      VERSION: ${PADDOCK_VERSION:-dev}
  env_file: .env
  # For what settings name by path, such as A4_PROGRAMS_DIR=/files/programs.
  volumes: ["./files:/files:ro"]
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

services:
  api:
    <<: *paddock
    command: [api]
    environment:
      <<: *settings
      A4_OWNERS: ${A4_OWNERS:?set it in .env}
      A4_PUBLIC_URL: ${A4_PUBLIC_URL:-}
      A4_TRUSTED_PROXIES: ${A4_TRUSTED_PROXIES:-}
      A4_RATE_LIMIT: ${A4_RATE_LIMIT:-}
      A4_REQUEST_RATE_LIMIT: ${A4_REQUEST_RATE_LIMIT:-}
    # Plain HTTP, so loopback only: put a TLS proxy in front.
    ports: ["127.0.0.1:8080:8080"]

  worker:
    <<: *paddock
    command: [worker]
    environment:
      <<: *settings
      A4_MASTER_KEY_FILE: /run/secrets/master-key
      VAULT_TOKEN: ${VAULT_TOKEN:-}
    secrets: [master-key]

  indexer:
    <<: *paddock
    command: [indexer]
    environment: *settings

  postgres:
    <<: *daemon
    image: postgres:17
    command: [postgres, -c, max_connections=200, -c, shared_buffers=256MB]
    shm_size: 256mb
    environment:
      POSTGRES_USER: paddock
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, paddock]
      interval: 2s
      retries: 60

  redis:
    <<: *daemon
    image: redis:7.2
    command: [redis-server, --maxmemory-policy, noeviction, --appendonly, "yes", --requirepass, "${REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 2s
      retries: 60

  prometheus:
    <<: *daemon
    image: prom/prometheus:v3.5.0
    volumes: ["../prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    <<: *daemon
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run ./setup.sh}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/paddock.json
    volumes:
      - ../grafana/provisioning:/etc/grafana/provisioning:ro
      - ../grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]

# The key is a file of the host, not a volume, so that `docker compose down -v` cannot delete it.
secrets:
  master-key:
    file: secrets/master.key

volumes:
  postgres:
  redis:
  prometheus:
  grafana:
