# See docs/operations.md. The gateway starts only once there is an API key.
name: htafit

x-htafit: &htafit
  build: .
  init: true
  restart: unless-stopped
  environment:
    HTAFIT_DATABASE_URL: postgresql://htafit@postgres/htafit
    HTAFIT_BROKER_URL: redis://redis:6379/0
    # Apart from the URL, so that any character may be in it.
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD, for instance in .env}
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

services:
  migrate:
    <<: *htafit
    command: [migrate]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  gateway:
    <<: *htafit
    command: [serve, --host, 0.0.0.0, --workers, "0"]
    ports:
      - ${HTAFIT_PUBLISH:-127.0.0.1:8000}:8000
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as web; web.urlopen("http://127.0.0.1:8000/health/ready")
      interval: 10s
      timeout: 8s
      start_period: 20s

  scheduler:
    <<: *htafit
    command: [scheduler]

  worker:
    <<: *htafit
    command: [worker, --concurrency, "1"]
    stop_grace_period: 10m
    deploy:
      replicas: 2

  redis:
    image: redis:7-alpine
    # It holds nothing but job ids, which the scheduler publishes again if they are lost.
    command: [redis-server, --save, "", --appendonly, "no"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  postgres:
    image: postgres:15-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: htafit
      POSTGRES_DB: htafit
      POSTGRES_PASSWORD: *password
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, as the first start has a temporary server that listens on a socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, htafit]
      interval: 5s
      start_period: 30s

volumes:
  database:
