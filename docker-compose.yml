# See docs/operations.md. The gateway starts only once there is an API key.
name: htafit

x-htafit: &htafit
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local
  # Any other HTAFIT_* setting.
  env_file:
    - path: .env
      required: false
  environment:
    HTAFIT_HEARTBEAT_FILE: /tmp/heartbeat
    HTAFIT_DATABASE_URL: postgresql://htafit@postgres/htafit
    HTAFIT_BROKER_URL: redis://redis:6379/0
    # Apart from the URL, so that any character may be in it.
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD, for instance in .env}
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

x-heartbeat: &heartbeat
  test: [CMD-SHELL, find /tmp/heartbeat -mmin -1 | grep -q .]
  interval: 15s
  # A worker compiles its models again on a processor unlike the one that built the image.
  start_period: 10m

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
    stop_grace_period: 15s

  scheduler:
    <<: *htafit
    command: [scheduler]
    healthcheck: *heartbeat

  worker:
    <<: *htafit
    command: [worker, --concurrency, "1"]
    healthcheck: *heartbeat
    stop_grace_period: 10m
    deploy:
      replicas: 2

  redis:
    image: redis:7-alpine
    # It holds nothing but calls to wake a worker, which the scheduler repeats if they are lost.
    command: [redis-server, --save, "", --appendonly, "no"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  postgres:
    image: postgres:15-alpine
    # A failed statement's detail can quote a row.
    command: [postgres, -c, log_error_verbosity=terse, -c, max_connections=300]
    shm_size: 256m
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
