name: trustbench

x-logging: &logging
  driver: json-file
  options: {max-size: 10m, max-file: "5"}

x-trustbench: &trustbench
  build: .
  # Any TRUSTBENCH_* setting can go here.
  env_file: .env
  # These would override the file, so each takes its value from there if it can.
  environment:
    TRUSTBENCH_DATABASE_URL: ${TRUSTBENCH_DATABASE_URL:-postgresql+psycopg://trustbench@postgres/trustbench}
    TRUSTBENCH_LOG_FORMAT: ${TRUSTBENCH_LOG_FORMAT:-json}
    # The port is on the host's loopback, so only a program on the host arrives from the gateway.
    TRUSTBENCH_TRUSTED_PROXIES: ${TRUSTBENCH_TRUSTED_PROXIES:-${NETWORK_PREFIX:-172.29.83}.1}
    # Apart from the URL, so that the password needs no escaping.
    PGPASSWORD: ${PGPASSWORD:-${POSTGRES_PASSWORD}}
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  mem_limit: ${SERVICE_MEMORY:-768m}
  logging: *logging
  restart: unless-stopped
  depends_on:
    migrate:
      condition: service_completed_successfully

x-heartbeat: &heartbeat
  interval: 30s
  timeout: 20s
  start_period: 60s

services:
  postgres:
    image: postgres:18
    environment:
      POSTGRES_USER: trustbench
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    volumes:
      - database:/var/lib/postgresql
    healthcheck:
      # Over TCP, because the image's first start briefly runs a server on the socket alone.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "trustbench"]
      interval: 5s
      retries: 20
    mem_limit: ${POSTGRES_MEMORY:-2g}
    shm_size: 256m
    logging: *logging
    restart: unless-stopped

  migrate:
    <<: *trustbench
    command: ["sh", "-c", "trustbench migrate && trustbench references load"]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  api:
    <<: *trustbench
    command: ["trustbench", "serve", "--host", "0.0.0.0", "--port", "8000"]
    ports:
      # With `--scale api=4`, give a range such as 8000-8003.
      - "127.0.0.1:${API_PORTS:-8000}:8000"
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      start_period: 30s

  worker:
    <<: *trustbench
    command: ["trustbench", "worker"]
    healthcheck:
      <<: *heartbeat
      test: ["CMD", "trustbench", "health", "worker"]

  beat:
    <<: *trustbench
    command: ["trustbench", "beat"]
    healthcheck:
      <<: *heartbeat
      test: ["CMD", "trustbench", "health", "beat"]

volumes:
  database:

networks:
  default:
    # Fixed, so that the gateway can be named as a proxy.
    ipam:
      config:
        - subnet: ${NETWORK_PREFIX:-172.29.83}.0/24
          gateway: ${NETWORK_PREFIX:-172.29.83}.1
