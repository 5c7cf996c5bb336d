# Everything on one host. Copy env.example to .env, fill it in, then: docker compose up --build --detach
name: chartlake

x-minio: &minio
  build: minio
  environment: &minio-root
    MINIO_ROOT_USER: admin
    MINIO_ROOT_PASSWORD: ${MINIO_ROOT_PASSWORD:?Set it in .env; see env.example}

x-chartlake: &chartlake
  build: {context: .., dockerfile: deployments/Dockerfile}
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment: &chartlake-settings
    PREFECT_API_URL: http://prefect:4200/api
    PREFECT_API_AUTH_STRING: &prefect-login admin:${PREFECT_PASSWORD:?Set it in .env; see env.example}
    AWS_ENDPOINT_URL: http://minio:9000
    AWS_DEFAULT_REGION: us-east-1
    AWS_ACCESS_KEY_ID: pipeline
    AWS_SECRET_ACCESS_KEY: &pipeline-key ${PIPELINE_SECRET_KEY:?Set it in .env; see env.example}
    CHARTLAKE_SOURCE: s3://chartlake-scans
    CHARTLAKE_LAKE: s3://chartlake-lake
    CHARTLAKE_FAILURE_WEBHOOK: ${CHARTLAKE_FAILURE_WEBHOOK:-}

x-worker: &worker
  <<: *chartlake
  restart: unless-stopped
  depends_on:
    deploy: {condition: service_completed_successfully}
    minio-set-up: {condition: service_completed_successfully}

services:
  postgres:
    image: postgres:17-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: &postgres-password ${POSTGRES_PASSWORD:?Set it in .env; see env.example}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, prefect]
      interval: 5s
      retries: 24

  # From the workers' Dockerfile, so that both have the same release of Prefect.
  prefect:
    <<: *chartlake
    restart: unless-stopped
    command: [prefect, server, start, --host, 0.0.0.0]
    environment:
      PREFECT_SERVER_API_AUTH_STRING: *prefect-login
      PREFECT_SERVER_DATABASE_DRIVER: postgresql+asyncpg
      PREFECT_SERVER_DATABASE_HOST: postgres
      PREFECT_SERVER_DATABASE_PORT: "5432"
      PREFECT_SERVER_DATABASE_NAME: prefect
      PREFECT_SERVER_DATABASE_USER: prefect
      PREFECT_SERVER_DATABASE_PASSWORD: *postgres-password
      # Each page is a task run, and each of its states an event.
      PREFECT_SERVER_EVENTS_RETENTION_PERIOD: P1D
      PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED: events,orphans
      # With leases in memory, a restart of the server would end every running flow.
      PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE: prefect.server.concurrency.lease_storage.filesystem
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /tmp/prefect-ui
    ports: ["127.0.0.1:4200:4200"]
    volumes: ["prefect:/home/chartlake"]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:4200/api/health')"]
      interval: 10s
      start_period: 3m

  minio:
    <<: *minio
    restart: unless-stopped
    ports: ["127.0.0.1:9000:9000"]
    volumes: ["minio:/home/mambauser/data"]

  minio-set-up:
    <<: *minio
    command: [sh, /deployments/minio/set-up.sh]
    environment:
      <<: *minio-root
      MINIO_URL: http://minio:9000
      PIPELINE_SECRET_KEY: *pipeline-key
      READER_SECRET_KEY: ${READER_SECRET_KEY:?Set it in .env; see env.example}
      REVIEWER_SECRET_KEY: ${REVIEWER_SECRET_KEY:?Set it in .env; see env.example}
    volumes: ["./minio:/deployments/minio:ro", "./policies:/deployments/policies:ro"]
    depends_on: [minio]

  deploy:
    <<: *chartlake
    command: chartlake deploy ${DEPLOY_FLAGS:-}
    depends_on:
      prefect: {condition: service_healthy}

  worker-cpu: *worker

  # Put CHARTLAKE_API_TOKEN in .env, then: docker compose --profile service up --build --detach
  service:
    <<: *worker
    profiles: [service]
    command: [chartlake, serve, --host, 0.0.0.0]
    environment:
      <<: *chartlake-settings
      CHARTLAKE_API_TOKEN: ${CHARTLAKE_API_TOKEN:-}
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["jobs:/home/chartlake"]
    stop_grace_period: 400s

  # Put --gpu in DEPLOY_FLAGS, then: docker compose --profile gpu up --build --detach
  worker-gpu:
    <<: *worker
    profiles: [gpu]
    build: {context: .., dockerfile: deployments/Dockerfile.cuda}
    volumes: ["weights:/home/chartlake"]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

volumes:
  jobs:
  minio:
  postgres:
  prefect:
  weights:
