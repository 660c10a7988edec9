# Postgres, Temporal, its UI and Ynuo's workers on one host. See docs/guides/deployment.md.
name: ynuo

x-password: &password ${POSTGRES_PASSWORD:-ynuo}

x-temporal-job: &temporal-job
  image: temporalio/admin-tools:1.31.0
  entrypoint: [/bin/sh]
  volumes: [./docker:/setup:ro]

x-check: &check
  interval: 5s
  timeout: 5s
  retries: 6
  start_period: 60s

services:
  postgres:
    image: pgvector/pgvector:0.8.1-pg17
    # Temporal has several pools, and each worker takes up to 10 connections.
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: ynuo
      POSTGRES_PASSWORD: *password
      POSTGRES_DB: ynuo
    # It has no published port, because it holds the values behind placeholders and its password has a default.
    volumes: [postgres:/var/lib/postgresql/data]
    restart: unless-stopped
    healthcheck:
      <<: *check
      # Over TCP, because the server that sets up a new volume answers on the socket and then stops.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, ynuo]

  temporal-schema:
    <<: *temporal-job
    command: [/setup/temporal-schema.sh]
    environment:
      SQL_PASSWORD: *password
    depends_on:
      postgres: { condition: service_healthy }

  temporal:
    image: temporalio/server:1.31.0
    environment:
      DB: postgres12
      POSTGRES_SEEDS: postgres
      DB_PORT: 5432
      POSTGRES_USER: ynuo
      POSTGRES_PWD: *password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /setup/temporal-dynamic-config.yaml
    ports: ["127.0.0.1:${TEMPORAL_PORT:-7233}:7233"]
    volumes: [./docker:/setup:ro]
    restart: unless-stopped
    depends_on:
      temporal-schema: { condition: service_completed_successfully }
    healthcheck:
      <<: *check
      test: [CMD, nc, -z, 127.0.0.1, "7233"]

  temporal-namespace:
    <<: *temporal-job
    command: [/setup/temporal-namespace.sh]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_NAMESPACE: default
    depends_on:
      temporal: { condition: service_healthy }

  temporal-ui:
    image: temporalio/ui:2.49.1
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports: ["127.0.0.1:${TEMPORAL_UI_PORT:-8233}:8080"]
    restart: unless-stopped
    depends_on:
      temporal: { condition: service_healthy }
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/"]

  worker:
    build: .
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_NAMESPACE: default
      YNUO_DATABASE_URL: postgres://ynuo@postgres:5432/ynuo
      # Outside the URL, it needs no percent-encoding.
      PGPASSWORD: *password
      YNUO_HEALTH_ADDRESS: 127.0.0.1:8081
      YNUO_DRAIN_TIMEOUT: 25s
      OPENAI_API_KEY: ${OPENAI_API_KEY:-}
      OPENAI_BASE_URL: ${OPENAI_BASE_URL:-}
      YNUO_MODEL: ${YNUO_MODEL:-}
      YNUO_EMBEDDING_MODEL: ${YNUO_EMBEDDING_MODEL:-}
      YNUO_LOG_LEVEL: ${YNUO_LOG_LEVEL:-}
    deploy:
      replicas: 2
    init: true
    restart: unless-stopped
    # Longer than the drain, and than the timeout of any write.
    stop_grace_period: 60s
    depends_on:
      postgres: { condition: service_healthy }
      temporal-namespace: { condition: service_completed_successfully }
    healthcheck:
      <<: *check
      test:
        - CMD
        - node
        - -e
        - "fetch('http://' + process.env.YNUO_HEALTH_ADDRESS + '/health').then(({ ok }) => process.exit(ok ? 0 : 1))"

volumes:
  postgres:
